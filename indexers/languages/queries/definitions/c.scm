(preproc_include) @import

(struct_specifier name: (_) @name body: (_) @body) @class
(union_specifier name: (_) @name body: (_) @body) @class
(enum_specifier name: (_) @name body: (_) @body) @class
(type_definition type: (_ !name body: (_) @body) declarator: (type_identifier) @name) @class
(type_definition
  type: [(_ name: (_) @base) (type_identifier) @base (primitive_type) (sized_type_specifier)]
  declarator: [(type_identifier) @name (pointer_declarator declarator: (type_identifier) @name)]) @class

(function_definition
  type: (_)? @type
  declarator: [
    (function_declarator declarator: (_) @name)
    (_ (function_declarator declarator: (_) @name))
    (_ (_ (function_declarator declarator: (_) @name)))]
  body: (_)? @body) @function
(declaration
  type: (_)? @type
  declarator: [
    (function_declarator declarator: (_) @name)
    (_ (function_declarator declarator: (_) @name))
    (_ (_ (function_declarator declarator: (_) @name)))]) @function
(field_declaration
  type: (_) @type
  declarator: [
    (function_declarator declarator: (_) @name)
    (_ (function_declarator declarator: (_) @name))]) @function
(preproc_function_def name: (_) @name value: (_)? @value) @variable
(preproc_def name: (_) @name value: (_) @value) @variable

(enumerator name: (_) @name) @variable
(field_declaration
  type: (_) @type declarator: [(field_identifier) @name (_ (field_identifier) @name)]) @variable
(declaration
  type: (_) @type
  declarator: [
    (identifier) @name
    (pointer_declarator declarator: (identifier) @name)
    (array_declarator declarator: (identifier) @name)
    (init_declarator declarator: [(identifier) @name (_ . (identifier) @name)] value: (_) @value)]) @variable
(parameter_declaration
  type: (_) @type declarator: [(identifier) @name (_ (identifier) @name)]) @local
