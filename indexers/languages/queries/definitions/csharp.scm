(namespace_declaration name: (_) @package)
(file_scoped_namespace_declaration name: (_) @package)
(using_directive) @import

(class_declaration name: (_) @name (base_list)? @base body: (_)? @body) @class
(struct_declaration name: (_) @name (base_list)? @base body: (_)? @body) @class
(interface_declaration name: (_) @name (base_list)? @base body: (_)? @body) @class
(record_declaration name: (_) @name (base_list)? @base body: (_)? @body) @class
(enum_declaration name: (_) @name body: (_) @body) @class
(delegate_declaration name: (_) @name) @class

(method_declaration returns: (_) @type name: (_) @name body: (_)? @body) @function
(constructor_declaration name: (_) @name body: (_)? @body) @function
[(lambda_expression) (accessor_declaration)] @scope

(property_declaration type: (_) @type name: (_) @name) @variable
(field_declaration (variable_declaration type: (_) @type (variable_declarator name: (_) @name))) @variable
(enum_member_declaration name: (_) @name) @variable
(parameter type: (_) @type name: (_) @name) @local
(local_declaration_statement
  (variable_declaration type: (_) @type (variable_declarator name: (_) @name (_)? @value))) @local
(foreach_statement type: (_) @type left: (identifier) @name @local right: (_) @value)
