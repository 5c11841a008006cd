(variable_name) @use
(command_name (word) @use.call)

(function_definition) @scope.function

(function_definition name: (word) @name.call) @function
(variable_assignment name: (variable_name) @name.global)
(for_statement variable: (_) @name.global)
(declaration_command
  ["local" "declare" "typeset"]
  [(variable_name) @name.hoisted (variable_assignment name: (variable_name) @name.hoisted)])
(command
  name: (command_name) @_read
  argument: (word) @name.global
  (#eq? @_read "read")
  (#not-match? @name.global "^-"))
