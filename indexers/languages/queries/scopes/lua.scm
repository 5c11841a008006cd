(identifier) @use
(attribute (identifier) @ignore)
(goto_statement (identifier) @ignore)
(label_statement (identifier) @ignore)

[(block) (for_statement) (repeat_statement)] @scope
; The condition after `until` sees the body's variables.
(repeat_statement body: (_) @scope.none)
[(function_declaration) (function_definition)] @scope.function
(function_declaration name: (method_index_expression table: (_) @owner)) @scope
(table_constructor) @scope.record

(function_declaration "local" name: (identifier) @name.fresh) @function
(function_declaration name: (identifier) @name.global) @function
(function_declaration name: [
  (dot_index_expression table: (_) @owner field: (_) @name)
  (method_index_expression table: (_) @owner method: (_) @name)]) @function
(parameters name: (_) @name @parameter)
(variable_declaration (variable_list name: (_) @name.fresh))
(variable_declaration (assignment_statement (variable_list name: (_) @name.fresh)) @after)
(variable_declaration
  (assignment_statement (variable_list . name: (_) @name.fresh) (expression_list . (_) @value)))
(assignment_statement (variable_list name: (identifier) @name.global))
(assignment_statement
  (variable_list . (dot_index_expression table: (_) @owner field: (_) @name))
  (expression_list . (_) @value))
(for_generic_clause (variable_list name: (_) @name.fresh)) @after
(for_numeric_clause name: (_) @name.fresh) @after

(variable_declaration
  (assignment_statement
    (variable_list . name: (_) @name.alias)
    (expression_list value: (function_call name: (identifier) @_require)))
  (#eq? @_require "require")) @import
(chunk (return_statement (expression_list . (_) @exports .)))

(field name: (identifier) @key value: (_) @value)
(field "[" name: (identifier) @variable)
(dot_index_expression table: (_) @object field: (_) @member) @access
(method_index_expression table: (_) @object method: (_) @member) @access
(function_call name: (_) @callee arguments: (_) @arguments) @call
(return_statement (expression_list . (_) @returned))
