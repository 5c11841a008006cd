(class_specifier name: (_) @name (base_class_clause)? @base body: (_) @body) @class
(struct_specifier name: (_) @name (base_class_clause) @base body: (_) @body) @class
(alias_declaration name: (_) @name type: (_) @base @value) @class
(lambda_expression) @scope

(optional_parameter_declaration
  type: (_) @type declarator: [(identifier) @name (_ (identifier) @name)]) @local
(for_range_loop
  type: (_) @type declarator: [(identifier) @name (_ (identifier) @name)] @local right: (_) @value)
