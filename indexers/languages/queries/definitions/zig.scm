(variable_declaration
  [(builtin_function (builtin_identifier) @_import)
   (field_expression object: (builtin_function (builtin_identifier) @_import))]
  (#eq? @_import "@import")) @import

(variable_declaration
  . (identifier) @name
  [(struct_declaration "{" @body) (enum_declaration "{" @body) (union_declaration "{" @body)]) @class

(function_declaration name: (_) @name type: (_) @type body: (_)? @body) @function
(test_declaration) @scope

(variable_declaration ["const" "var"] . (identifier) @name type: (_)? @type "=" . (_) @value) @variable
(container_field name: (identifier) @name type: (_)? @type) @variable
(parameter name: (_) @name type: (_) @type) @local
