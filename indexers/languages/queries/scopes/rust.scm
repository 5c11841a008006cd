[(identifier) (type_identifier)] @use
(lifetime (identifier) @ignore)
(label (identifier) @ignore)
(attribute (identifier) @ignore)
(macro_invocation macro: (identifier) @use.call)

[(block) (if_expression) (while_expression) (for_expression) (match_arm) (mod_item) (struct_item)
 (enum_item) (trait_item) (impl_item) (type_item)] @scope
[(function_item) (function_signature_item) (closure_expression)] @scope.function
(function_item return_type: (_) @result) @scope
(function_signature_item return_type: (_) @result) @scope
[(field_declaration_list) (enum_variant_list)] @scope.class
(struct_item !body) @scope.class
(struct_item body: (ordered_field_declaration_list) @scope.class)
(trait_item body: (_) @scope.class)
(impl_item trait: (_)? @base type: (_) @owner body: (_) @scope.class)
[(field_initializer_list) (struct_pattern)] @scope.record

(struct_item name: (_) @name body: (_)? @body) @class
(enum_item name: (_) @name body: (_) @body) @class
(trait_item name: (_) @name body: (_) @body) @class
(enum_variant name: (_) @name body: (field_declaration_list)? @body) @class
(type_item name: (_) @name type: (_) @type) @outside
(type_parameter name: (_) @name.generic)
(function_item name: (_) @name) @function
(impl_item body: (_ (function_item name: (_) @name.call) @function))
(trait_item body: (_ [(function_item name: (_) @name.call) (function_signature_item name: (_) @name.call)] @function))
(macro_definition name: (_) @name.call) @function
(const_item name: (_) @name type: (_) @type)
(static_item name: (_) @name type: (_) @type)
(field_declaration name: (_) @name type: (_) @type)
(parameter pattern: (_) @name type: (_) @type) @parameter
(closure_parameters [(identifier) (tuple_pattern) (reference_pattern) (mut_pattern)] @name)
(let_declaration pattern: (_) @name.fresh type: (_)? @type value: (_)? @value)
(let_condition pattern: (_) @name.fresh value: (_) @value)
(for_expression pattern: (_) @name.fresh value: (_) @items)
(match_expression value: (_) @value body: (_ (match_arm pattern: (match_pattern . (_) @name))))
(tuple_pattern (_) @part)
(slice_pattern (_) @part)
(or_pattern (_) @part)
(captured_pattern (_) @part)
(ref_pattern (_) @part @inner) @same
(reference_pattern (_) @part @inner) @same
(mut_pattern (identifier) @part @inner) @same
(tuple_struct_pattern type: (_) (_) @part)
(tuple_struct_pattern type: (_) @_wrapper (#any-of? @_wrapper "Some" "Ok")) @same
(struct_pattern (field_pattern) @part)
(field_pattern [(shorthand_field_identifier) @part pattern: (_) @part])
; In a pattern, a capital begins a constant or a variant.
((identifier) @variable (#eq? @variable "None"))
(match_pattern (identifier) @variable (#match? @variable "^[A-Z]"))
(or_pattern (identifier) @variable (#match? @variable "^[A-Z]"))

(mod_item name: (_) @name.alias !body) @import
(use_declaration) @import
(use_declaration argument: (scoped_identifier name: (identifier) @name.import))
(use_list [(identifier) @name.import (scoped_identifier name: (identifier) @name.import)])
(use_as_clause
  path: [(identifier) @source (scoped_identifier name: (identifier) @source)] alias: (_) @name.alias)

(field_initializer field: (field_identifier) @key value: (_) @value)
(shorthand_field_initializer (identifier) @key @shorthand)
(field_pattern name: (field_identifier) @key pattern: (_) @value)
(field_pattern name: (shorthand_field_identifier) @key @shorthand .) @_whole
(struct_pattern type: (_) @base) @scope.record
(field_expression value: (_) @object field: (field_identifier) @member) @access
(scoped_identifier path: (_) @object name: (identifier) @member) @access
(scoped_type_identifier path: (_) @object name: (_) @member) @access
; A macro's arguments are only tokens.
(token_tree ["." "::"] . (identifier) @member @access)
(token_tree [(identifier) (self)] @object . ["." "::"] . (identifier) @member @access)
(token_tree (identifier) @ignore . ":")
(token_tree (string_literal (string_content) @names.braced))

(call_expression function: (_) @callee arguments: (_) @arguments) @call
(struct_expression name: (_) @type) @cast
(generic_type type: (_) @head type_arguments: (type_arguments [(type_identifier) (generic_type)
  (reference_type) (scoped_type_identifier) (primitive_type) (dynamic_type)] @argument)) @generic
(index_expression . (_) @object) @index
(array_type element: (_) @inner) @list
(reference_type type: (_) @inner) @same
(dynamic_type trait: (_) @inner) @same
(abstract_type trait: (_) @inner) @same
(reference_expression value: (_) @inner) @same
(generic_function function: (_) @inner) @same
(try_expression (_) @inner) @same
(await_expression (_) @inner) @same
(parenthesized_expression (_) @inner) @same
