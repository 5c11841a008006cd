(package_header (qualified_identifier) @package)
(import) @import

(class_declaration
  name: (_) @name (delegation_specifiers)? @base [(class_body) (enum_class_body)]? @body) @class
(object_declaration name: (_) @name (delegation_specifiers)? @base (class_body)? @body) @class
(type_alias type: (_) @name (user_type) @base) @class

(function_declaration name: (_) @name (function_body)? @body) @function
(function_declaration (user_type) @owner . name: (_) @name) @function
(function_declaration
  name: (_) @name (function_value_parameters) . [(user_type) (nullable_type)] @type) @function
[(lambda_literal) (anonymous_initializer) (secondary_constructor) (getter) (setter)] @scope

(property_declaration
  (variable_declaration (identifier) @name [(user_type) (nullable_type)]? @type)) @variable
(property_declaration (variable_declaration (identifier) @name) "=" . (_) @value) @variable
(class_parameter ["val" "var"] (identifier) @name [(user_type) (nullable_type)] @type) @variable
(enum_entry (identifier) @name) @variable
(parameter (identifier) @name [(user_type) (nullable_type)] @type) @local
(for_statement (variable_declaration (identifier) @name) @local . (_) @value)
