[(identifier) (type_identifier)] @use
(preproc_include) @import

[(compound_statement) (for_statement) (preproc_function_def) (parameter_list)] @scope
(function_definition type: (_)? @result) @scope.function
; A definition's parameters are in scope in its body. A prototype's are in scope nowhere.
(function_definition declarator: [
  (function_declarator parameters: (_) @scope.none)
  (_ (function_declarator parameters: (_) @scope.none))
  (_ (_ (function_declarator parameters: (_) @scope.none)))])
(field_declaration_list) @scope.class
(initializer_list) @scope.record

(struct_specifier name: (type_identifier) @name body: (_) @body) @class
(union_specifier name: (type_identifier) @name body: (_) @body) @class
(enum_specifier name: (type_identifier) @name body: (_))
(enumerator name: (_) @name)
(type_definition type: (_) @type declarator: (_) @name)
(function_definition declarator: (_) @name) @function
(declaration type: (_) @type declarator: (_) @name)
(compound_statement (declaration declarator: (_) @name.later))
(field_declaration type: (_) @type declarator: (_) @name)
(parameter_declaration type: (_) @type declarator: (_) @name)
(preproc_def name: (_) @name)
(preproc_function_def name: (_) @name) @function
(preproc_params (identifier) @name)
(preproc_arg) @names.all
(init_declarator declarator: (_) @part)
(pointer_declarator declarator: (_) @part) @same
(array_declarator declarator: (_) @part) @same
(function_declarator declarator: (_) @part) @same
(parenthesized_declarator (_) @part) @same
(init_declarator) @same

(initializer_pair designator: (field_designator (field_identifier) @key))
(field_expression argument: (_) @object field: (field_identifier) @member) @access
(call_expression function: (_) @callee arguments: (_) @arguments) @call
(cast_expression type: (_) @type) @cast
(struct_specifier [name: (_) @inner body: (_) @inner]) @same
(type_descriptor type: (_) @inner) @same
(pointer_expression argument: (_) @inner) @same
(subscript_expression argument: (_) @inner) @same
(parenthesized_expression (_) @inner) @same
