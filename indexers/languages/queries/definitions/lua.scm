(variable_declaration
  (assignment_statement (expression_list value: [
    (function_call name: (identifier) @_require)
    (dot_index_expression table: (function_call name: (identifier) @_require))]))
  (#eq? @_require "require")) @import
(chunk (return_statement (expression_list . (identifier) @exports .)))

(function_declaration name: (_) @name (parameters) . _ @body) @function
(assignment_statement
  (variable_list . name: [(identifier) (dot_index_expression)] @name)
  (expression_list . value: (function_definition (parameters) . _ @body))) @function
(function_definition) @scope

(variable_declaration
  (assignment_statement (variable_list name: (identifier) @name) (expression_list) @value)) @variable
(chunk (assignment_statement (variable_list name: (identifier) @name) (expression_list) @value) @variable)
(parameters name: (_) @name @local)
(for_generic_clause (variable_list name: (_) @name @local))
