(field_definition property: (_) @name value: (_)? @value) @variable
(formal_parameters (identifier) @name @local)
(assignment_pattern left: (identifier) @name right: (_) @value) @local
