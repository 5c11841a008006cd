[(simple_identifier) (type_identifier)] @use
(import_declaration (identifier (simple_identifier) @ignore))
(value_argument_label (simple_identifier) @ignore)
(parameter external_name: (simple_identifier) @ignore)
(prefix_expression "." (simple_identifier) @ignore)
(pattern "." (simple_identifier) @ignore)

[(statements) (for_statement) (if_statement) (while_statement) (switch_entry) (catch_block)] @scope
[(function_declaration) (protocol_function_declaration) (init_declaration) (lambda_literal)
 (subscript_declaration)] @scope.function
(function_declaration (user_type) @result . (function_body)) @scope
[(class_declaration) (protocol_declaration)] @scope.class
(class_declaration (inheritance_specifier (user_type) @base)) @scope
(class_declaration "extension" (user_type) @owner) @scope

(class_declaration (type_identifier) @name) @class
(protocol_declaration (type_identifier) @name) @class
(typealias_declaration (type_identifier) @name (user_type)? @type)
(type_parameter . (type_identifier) @name.generic)
(function_declaration "func" . (simple_identifier) @name.overload) @function
(protocol_function_declaration "func" . (simple_identifier) @name.overload) @function
(init_declaration "init" @name.overload) @function
(enum_entry (simple_identifier) @name)
(parameter (simple_identifier) @name . ":" [(user_type) (optional_type) (array_type)]? @type) @parameter
(lambda_parameter (simple_identifier) @name)
(property_declaration (pattern) @name (type_annotation)? @type)
(property_declaration (pattern) @name (call_expression) @value)
(protocol_property_declaration (pattern) @name (type_annotation)? @type)
(statements (property_declaration (pattern) @name.fresh) @after)
(for_statement (pattern) @name)
(switch_pattern (pattern (value_binding_pattern)) @name)
(pattern (pattern (value_binding_pattern) (simple_identifier) @name))
(if_statement (value_binding_pattern) . (simple_identifier) @name.fresh . "=" . (_) @value)
(guard_statement bound_identifier: (simple_identifier) @name.fresh) @after
(while_statement (value_binding_pattern) . (simple_identifier) @name.fresh . "=" . (_) @value)
(pattern [(pattern) (simple_identifier)] @part) @same

(navigation_expression . (_) @object (navigation_suffix (simple_identifier) @member)) @access
(call_expression
  . (_) @callee
  (call_suffix (value_arguments (value_argument (value_argument_label (simple_identifier) @keyword)))))
(call_expression . (_) @callee (call_suffix (value_arguments)? @arguments)) @call
(user_type . (type_identifier) @inner) @same
(optional_type (user_type) @inner) @same
(type_annotation [(user_type) (optional_type) (array_type)] @inner) @same
(array_type (user_type) @inner) @list
