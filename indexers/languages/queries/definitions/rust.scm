(use_declaration) @import
(mod_item !body) @import

(struct_item name: (_) @name body: (field_declaration_list)? @body) @class
(enum_item name: (_) @name body: (_) @body) @class
(union_item name: (_) @name body: (_) @body) @class
(trait_item name: (_) @name bounds: (_)? @base body: (_) @body) @class
(type_item name: (_) @name type: (_) @base @value) @class
(impl_item trait: (_)? @base type: (_) @name body: (_) @body) @extension
; What a type dereferences to lends it its members, as a base would.
(impl_item
  type: (_) @name
  body: (_ (type_item name: (_) @target type: (_) @base)) @body
  (#eq? @target "Target")) @extension

(function_item name: (_) @name return_type: (_)? @type body: (_) @body) @function
(function_signature_item name: (_) @name return_type: (_)? @type) @function
(macro_definition name: (_) @name . ["{" "(" "["] @body) @function
(closure_expression) @scope

(struct_item body: (_ (field_declaration name: (_) @name type: (_) @type) @variable))
(enum_variant name: (_) @name) @variable
(const_item name: (_) @name type: (_) @type value: (_)? @value) @variable
(static_item name: (_) @name type: (_) @type value: (_)? @value) @variable
(parameter pattern: (identifier) @name type: (_) @type) @local
(let_declaration pattern: (identifier) @name type: (_)? @type value: (_)? @value) @local
(let_declaration
  pattern: (tuple_struct_pattern type: (_) [(identifier) @name (_ (identifier) @name)])
  value: (_) @value) @local
(let_condition
  pattern: (tuple_struct_pattern type: (_) [(identifier) @name (_ (identifier) @name)])
  value: (_) @value) @local
(match_expression
  value: (_) @value
  body: (_ (match_arm pattern: (_ (tuple_struct_pattern
    type: (_) @wrapper [(identifier) @name @local (_ (identifier) @name @local)]))))
  (#any-of? @wrapper "Some" "Ok"))
(for_expression pattern: (identifier) @name @local value: (_) @value)
