; Wildcards make this grammar's queries slow to compile, so nodes are named where they can be.
(class_declaration
  (type_identifier) @name (inheritance_specifier)? @base [(class_body) (enum_class_body)] @body) @class
(class_declaration (user_type) @name (inheritance_specifier)? @base (class_body) @body) @extension
(protocol_declaration
  (type_identifier) @name (inheritance_specifier)? @base (protocol_body) @body) @class
(typealias_declaration (type_identifier) @name (user_type)? @base) @class

(function_declaration (simple_identifier) @name (user_type)? @type . (function_body) @body) @function
(function_declaration (simple_identifier) @name (function_body) @body) @function
(protocol_function_declaration (simple_identifier) @name) @function
(init_declaration "init" @name (function_body)? @body) @function
[(lambda_literal) (computed_property)] @scope

(property_declaration (pattern (simple_identifier) @name) (type_annotation)? @type) @variable
(property_declaration (pattern (simple_identifier) @name) (call_expression) @value) @variable
(property_declaration (pattern (simple_identifier) @name) (computed_property) @body) @variable
(protocol_property_declaration (pattern (simple_identifier) @name) (type_annotation)? @type) @variable
(enum_entry (simple_identifier) @name) @variable
(parameter (simple_identifier) @name . ":" [(user_type) (optional_type) (array_type)] @type) @local
(for_statement (pattern (simple_identifier) @name) @local)
