(namespace_identifier) @use

[(for_range_loop) (catch_clause) (if_statement) (while_statement)] @scope
(lambda_expression) @scope.function
(lambda_expression declarator: (_ parameters: (_) @scope.none))
(catch_clause parameters: (_) @scope.none)
(_ (base_class_clause [(type_identifier) (qualified_identifier) (template_type)] @base)
  body: (field_declaration_list) @scope.class)
(function_definition declarator: [
  (function_declarator declarator: (qualified_identifier scope: (_) @owner name: (identifier) @name))
  (_ (function_declarator declarator: (qualified_identifier scope: (_) @owner name: (identifier) @name)))]
) @function @scope

(class_specifier name: (type_identifier) @name body: (_) @body) @class
(alias_declaration name: (_) @name type: (_) @type)
(optional_parameter_declaration type: (_) @type declarator: (_) @name)
(for_range_loop type: (_) @type declarator: (_) @name right: (_) @items)
(declaration declarator: (init_declarator value: (_) @value) @name)
(reference_declarator (_) @part) @same
(structured_binding_declarator (identifier) @part)
; A constructor has its class's name, and declares none.
(function_definition !type declarator: (function_declarator declarator: [
  (identifier) @variable (qualified_identifier name: (identifier) @variable)]))
(declaration !type declarator: (function_declarator declarator: (identifier) @variable))
(field_initializer (field_identifier) @member @own)

(qualified_identifier scope: (_) @object name: [(identifier) (type_identifier)] @member) @access
(new_expression type: (_) @type) @cast
(template_type name: (_) @head arguments: (template_argument_list (type_descriptor) @argument)) @generic
(qualified_identifier name: (template_type) @inner) @same
