(abstract_class_declaration name: (_) @name (class_heritage)? @base body: (_) @body) @class
(interface_declaration name: (_) @name (extends_type_clause)? @base body: (_) @body) @class
(enum_declaration name: (_) @name body: (_) @body) @class
(type_alias_declaration name: (_) @name value: (object_type) @body) @class
(type_alias_declaration name: (_) @name value: (_) @value) @class
(type_alias_declaration
  name: (_) @name
  value: [(type_identifier) (generic_type) (union_type) (intersection_type)] @base) @class

(function_signature name: (_) @name return_type: (_)? @type) @function
(method_signature name: (_) @name return_type: (_)? @type) @function
(abstract_method_signature name: (_) @name return_type: (_)? @type) @function
(function_declaration name: (_) @name return_type: (_) @type) @function
(method_definition name: (_) @name return_type: (_) @type) @function
(variable_declarator name: (identifier) @name value: (arrow_function return_type: (_) @type)) @function

(variable_declarator name: (identifier) @name type: (_) @type) @variable
(public_field_definition name: (_) @name type: (_)? @type value: (_)? @value) @variable
(interface_body (property_signature name: (_) @name type: (_)? @type) @variable)
(type_alias_declaration
  value: (object_type (property_signature name: (_) @name type: (_)? @type) @variable))
(enum_body name: (_) @name @variable)
(enum_assignment name: (_) @name) @variable
(required_parameter [(accessibility_modifier) "readonly"] pattern: (identifier) @name type: (_) @type) @field
(required_parameter pattern: (identifier) @name type: (_)? @type) @local
(optional_parameter pattern: (identifier) @name type: (_)? @type) @local
