[(import_statement) (import_from_statement)] @import

(class_definition name: (_) @name superclasses: (_)? @base body: (_) @body) @class
(function_definition name: (_) @name return_type: (_)? @type body: (_) @body) @function
(lambda) @scope

(assignment left: (identifier) @name type: (_)? @type right: (_)? @value) @variable
(assignment
  left: (attribute object: (identifier) @_self attribute: (_) @name)
  type: (_)? @type
  right: (_)? @value
  (#eq? @_self "self")) @field

(parameters (identifier) @name @local)
(default_parameter name: (identifier) @name value: (_) @value) @local
(typed_parameter (identifier) @name type: (_) @type) @local
(typed_default_parameter name: (_) @name type: (_) @type) @local
(for_statement left: (identifier) @name @local right: (_) @value)
(for_in_clause left: (identifier) @name @local right: (_) @value)
(as_pattern . (_) @value alias: (as_pattern_target (identifier) @name)) @local
(named_expression name: (_) @name value: (_) @value) @local
(type_alias_statement left: (type (identifier) @name) right: (_) @base) @class
