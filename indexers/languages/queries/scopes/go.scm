[(identifier) (type_identifier) (package_identifier)] @use
(package_clause (package_identifier) @ignore)
(import_spec) @import
(import_spec name: (_) @ignore)

[(block) (if_statement) (for_statement) (expression_switch_statement) (type_switch_statement)
 (expression_case) (type_case) (default_case) (communication_case) (type_spec)] @scope
[(function_declaration) (method_declaration) (func_literal) (function_type) (method_elem)] @scope.function
(_ parameters: (parameter_list) result: [
  (parameter_list . (parameter_declaration type: (_) @result))
  (type_identifier) @result (pointer_type) @result (qualified_type) @result (slice_type) @result]) @scope
; A function's parameters and the variables of its body are in one scope.
(function_declaration body: (_) @scope.none)
(method_declaration body: (_) @scope.none)
(func_literal body: (_) @scope.none)
[(struct_type) (interface_type)] @scope.class
(struct_type (field_declaration_list (field_declaration !name type: (_) @base))) @scope.class
(interface_type (type_elem (_) @base)) @scope.class
(type_spec type: [(type_identifier) (slice_type) (map_type) (qualified_type) (function_type)] @base) @scope.class
(literal_value) @scope.record

(type_spec name: (_) @name type: [(struct_type) (interface_type)] @body) @class
(type_spec name: (_) @name) @class
(type_alias name: (_) @name type: (_) @type)
(type_parameter_declaration name: (_) @name.generic)
(function_declaration name: (_) @name) @function
(method_declaration
  receiver: (parameter_list (parameter_declaration type: (_) @owner)) name: (_) @name) @function
(method_elem name: (_) @name) @function
(field_declaration name: (_) @name type: (_) @type)
(parameter_declaration name: (_) @name.later type: (_) @type)
(variadic_parameter_declaration name: (_) @name.later)
(var_spec name: (identifier) @name type: (_)? @type value: (expression_list . (_) @value)?)
(const_spec name: (identifier) @name type: (_)? @type)
(short_var_declaration left: (expression_list (identifier) @name.later) right: (_) @after)
(short_var_declaration
  left: (expression_list . (identifier) @name.later) right: (expression_list . (_) @value))
(range_clause left: (expression_list (identifier) @name.later) ":=" right: (_) @after)
(range_clause left: (expression_list (_) (identifier) @name.later) ":=" right: (_) @items)
(receive_statement left: (expression_list (identifier) @name.later) ":=" right: (_) @after)
(type_switch_statement alias: (expression_list (identifier) @name.later) value: (_) @after)

(keyed_element key: (literal_element (identifier) @key) value: (_) @value)
(composite_literal
  type: (map_type) body: (literal_value (keyed_element key: (literal_element (identifier) @variable))))
(selector_expression operand: (_) @object field: (_) @member) @access
(qualified_type package: (_) @object name: (_) @member) @access
(call_expression function: (_) @callee arguments: (_) @arguments) @call
(composite_literal type: (_) @type) @cast
(type_assertion_expression type: (_) @type) @cast
(index_expression operand: (_) @object) @index
(pointer_type (_) @inner) @same
(generic_type type: (_) @inner) @same
(unary_expression operator: ["&" "*"] operand: (_) @inner) @same
(parenthesized_expression (_) @inner) @same
(literal_element (_) @inner) @same
(literal_value) @list
(slice_type element: (_) @inner) @list
(array_type element: (_) @inner) @list
(map_type value: (_) @inner) @list @mapping
