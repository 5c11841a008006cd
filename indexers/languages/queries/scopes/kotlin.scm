(identifier) @use
(qualified_identifier (identifier) @ignore)
(string_literal (string_content) @_dollar . (string_content) @names.first (#eq? @_dollar "$"))

[(block) (for_statement) (catch_block) (when_expression)] @scope
[(function_declaration) (lambda_literal) (anonymous_function) (secondary_constructor) (setter)] @scope.function
(function_declaration (function_value_parameters) . [(user_type) (nullable_type)] @result) @scope
(function_declaration (user_type) @owner . name: (_)) @scope
[(class_declaration) (object_declaration) (object_literal)] @scope.class
(class_declaration (delegation_specifiers (delegation_specifier (_) @base))) @scope
(object_declaration (delegation_specifiers (delegation_specifier (_) @base))) @scope
(object_literal (delegation_specifiers (delegation_specifier (_) @base))) @scope

(class_declaration name: (_) @name) @class
(object_declaration name: (_) @name) @class
(type_parameter (identifier) @name.generic)
(function_declaration name: (_) @name.overload) @function
(function_declaration (user_type) @owner . name: (_) @name.overload) @function
(class_parameter (identifier) @name [(user_type) (nullable_type) (function_type)] @type)
(parameter . (identifier) @name (_) @type) @parameter
(enum_entry (identifier) @name)
(variable_declaration (identifier) @name [(user_type) (nullable_type)]? @type)
(property_declaration (variable_declaration (identifier) @name) "=" . (_) @value)
(block (property_declaration (variable_declaration (identifier) @name.later)) @after)
(lambda_literal (property_declaration (variable_declaration (identifier) @name.later)) @after)
(for_statement (variable_declaration (identifier) @name.later) . (_) @items)
(catch_block (identifier) @name (user_type) @type)

(import) @import
(import (qualified_identifier (identifier) @name.import .) .)
(import (qualified_identifier (identifier) @source .) (identifier) @name.alias)

(navigation_expression . (_) @object (identifier) @member .) @access
(user_type (identifier) @object . (identifier) @member)
(value_argument . (identifier) @ignore . "=")
(call_expression . (_) @callee (value_arguments (value_argument . (identifier) @keyword . "=")))
(call_expression . (_) @callee (value_arguments)? @arguments) @call
(user_type . (identifier) @head (type_arguments (type_projection (_) @argument))?) @generic
(constructor_invocation . (user_type) @inner) @same
(nullable_type (user_type) @inner) @same
(parenthesized_expression (_) @inner) @same
