(identifier) @use
(block_label (identifier) @ignore)
(break_label (identifier) @ignore)

[(block) (for_statement) (while_statement) (if_statement) (for_expression) (while_expression)
 (if_expression) (switch_case) (catch_expression)] @scope
(function_declaration type: (_) @result) @scope.function
[(struct_declaration) (enum_declaration) (union_declaration)] @scope.class
(initializer_list) @scope.record

(function_declaration name: (_) @name) @function
(variable_declaration ["const" "var"] . (identifier) @name type: (_)? @type "=" . (_) @value)
(container_field name: (identifier) @name type: (_)? @type)
(parameter name: (_) @name type: (_) @type) @parameter
(payload (identifier) @name)
(variable_declaration
  . (identifier) @name.alias
  [(builtin_function (builtin_identifier) @_import)
   (field_expression object: (builtin_function (builtin_identifier) @_import))]
  (#eq? @_import "@import")) @import

(initializer_list (assignment_expression left: (field_expression !object member: (_) @key)))
(field_expression object: (_)? @object member: (_) @member) @access
(call_expression function: (_) @callee) @call
(struct_initializer . (_) @type) @cast
(pointer_type (_) @inner .) @same
(nullable_type (_) @inner) @same
(error_union_type ok: (_) @inner) @same
(try_expression (_) @inner) @same
