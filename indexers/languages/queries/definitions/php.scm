(namespace_definition name: (_) @package)
(namespace_use_declaration) @import

(class_declaration
  name: (_) @name (base_clause)? @base (class_interface_clause)? @base body: (_) @body) @class
(class_declaration name: (_) @name body: (_ (use_declaration) @base)) @class
(interface_declaration name: (_) @name (base_clause)? @base body: (_) @body) @class
(trait_declaration name: (_) @name body: (_) @body) @class
(enum_declaration name: (_) @name body: (_) @body) @class

(function_definition name: (_) @name return_type: (_)? @type body: (_) @body) @function
(method_declaration name: (_) @name return_type: (_)? @type body: (_)? @body) @function
[(anonymous_function) (arrow_function)] @scope

(property_declaration type: (_)? @type (property_element name: (_) @name)) @variable
(const_declaration (const_element . (name) @name)) @variable
(enum_case name: (_) @name) @variable
(property_promotion_parameter type: (_)? @type name: (_) @name) @field
(assignment_expression
  left: (member_access_expression object: (_) @_this name: (name) @name)
  right: (_) @value
  (#eq? @_this "$this")) @field
(simple_parameter type: (_)? @type name: (_) @name) @local
(assignment_expression left: (variable_name) @name right: (_) @value) @local
(foreach_statement . (_) @value . (variable_name) @name @local)
