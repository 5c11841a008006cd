(function_definition name: (_) @name body: (_) @body) @function
(variable_assignment name: (variable_name) @name value: (_)? @value) @variable
(for_statement variable: (_) @name @local)
