(import_declaration) @import

(type_spec name: (_) @name type: (struct_type (field_declaration_list) @body)) @class
(type_spec name: (_) @name type: (interface_type "{" @body)) @class
(type_spec name: (_) @name type: (_) @value) @class
(type_spec name: (_) @name type: [(slice_type) (map_type) (qualified_type)] @base) @class
(type_alias name: (_) @name type: (_) @base) @class
; Embedding is Go's inheritance.
(type_spec
  name: (_) @name
  type: (struct_type (field_declaration_list (field_declaration !name type: (_) @base)))) @class
(type_spec name: (_) @name type: (interface_type (type_elem) @base)) @class

(function_declaration name: (_) @name result: (_)? @type body: (_)? @body) @function
(method_declaration
  receiver: (parameter_list (parameter_declaration type: (_) @owner))
  name: (_) @name
  result: (_)? @type
  body: (_)? @body) @function
(method_elem name: (_) @name result: (_)? @type) @function
(func_literal) @scope

(field_declaration name: (_) @name type: (_) @type) @variable
(var_spec name: (identifier) @name type: (_)? @type value: (_)? @value) @variable
(const_spec name: (identifier) @name type: (_)? @type value: (_)? @value) @variable
(parameter_declaration name: (_) @name type: (_) @type) @local
(short_var_declaration left: (expression_list . (identifier) @name) right: (_) @value) @local
(range_clause left: (expression_list (identifier) @name .) right: (_) @value) @local
