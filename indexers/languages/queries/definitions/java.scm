(package_declaration [(identifier) (scoped_identifier)] @package)
(import_declaration) @import

(class_declaration
  name: (_) @name superclass: (_)? @base interfaces: (_)? @base body: (_) @body) @class
(interface_declaration name: (_) @name (extends_interfaces)? @base body: (_) @body) @class
(enum_declaration name: (_) @name body: (_) @body) @class
(record_declaration name: (_) @name body: (_) @body) @class
(annotation_type_declaration name: (_) @name body: (_) @body) @class

(method_declaration type: (_) @type name: (_) @name body: (_)? @body) @function
(constructor_declaration name: (_) @name body: (_) @body) @function
[(lambda_expression) (static_initializer)] @scope

(field_declaration
  type: (_) @type declarator: (variable_declarator name: (_) @name value: (_)? @value)) @variable
(constant_declaration type: (_) @type declarator: (variable_declarator name: (_) @name)) @variable
(enum_constant name: (_) @name) @variable
(formal_parameter type: (_) @type name: (_) @name) @local
(local_variable_declaration
  type: (_) @type declarator: (variable_declarator name: (_) @name value: (_)? @value)) @local
(enhanced_for_statement type: (_) @type name: (_) @name @local value: (_) @value)
(resource type: (_) @type name: (_) @name value: (_) @value) @local
