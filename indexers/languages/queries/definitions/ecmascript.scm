; What JavaScript and TypeScript share.
(import_statement) @import
(export_statement source: (_)) @import
(export_statement (export_clause)) @import
(variable_declarator
  value: [
    (call_expression function: (identifier) @_require)
    (member_expression object: (call_expression function: (identifier) @_require))]
  (#eq? @_require "require")) @import

(class_declaration name: (_) @name (class_heritage)? @base body: (_) @body) @class
(class name: (_) @name (class_heritage)? @base body: (_) @body) @class
(function_declaration name: (_) @name body: (_) @body) @function
(generator_function_declaration name: (_) @name body: (_) @body) @function
(method_definition name: (_) @name body: (_) @body) @function
(variable_declarator
  name: (identifier) @name
  value: [(arrow_function body: (_) @body) (function_expression body: (_) @body)]) @function
(pair
  key: (property_identifier) @name
  value: [(arrow_function body: (_) @body) (function_expression body: (_) @body)]) @function
(program (expression_statement (assignment_expression
  left: (member_expression object: (_) @owner property: (_) @name)
  right: [(arrow_function body: (_) @body) (function_expression body: (_) @body)]) @function))
(program (expression_statement (assignment_expression
  left: (member_expression property: (_) @_exports)
  right: (function_expression name: (_) @name body: (_) @body)
  (#eq? @_exports "exports")) @function))
[(arrow_function) (function_expression)] @scope

(variable_declarator name: (identifier) @name value: (_)? @value) @variable
(assignment_expression
  left: (member_expression object: (this) property: (_) @name)
  right: (_) @value) @field
(for_in_statement left: (identifier) @name @local right: (_) @value)
(arrow_function parameter: (identifier) @name @local)
