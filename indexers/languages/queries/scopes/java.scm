[(identifier) (type_identifier)] @use
(method_invocation !object name: (_) @use.call)
(scoped_identifier (identifier) @ignore)
(package_declaration (identifier) @ignore)
(element_value_pair key: (_) @ignore)
(labeled_statement (identifier) @ignore)

[(block) (for_statement) (enhanced_for_statement) (catch_clause) (try_with_resources_statement)
 (switch_block)] @scope
[(method_declaration) (constructor_declaration) (lambda_expression)] @scope.function
(method_declaration type: (_) @result) @scope
[(class_declaration) (interface_declaration) (enum_declaration) (record_declaration)] @scope.class
(class_declaration superclass: (superclass (_) @base)) @scope
(_ interfaces: (super_interfaces (type_list (_) @base))) @scope
(interface_declaration (extends_interfaces (type_list (_) @base))) @scope
(object_creation_expression type: (_) @base (class_body) @scope.class)

(class_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @class
(enum_declaration name: (_) @name) @class
(record_declaration name: (_) @name) @class
(type_parameter (type_identifier) @name.generic)
(method_declaration name: (_) @name.overload) @function
(field_declaration type: (_) @type declarator: (variable_declarator name: (_) @name))
(constant_declaration type: (_) @type declarator: (variable_declarator name: (_) @name))
(enum_constant name: (_) @name)
(formal_parameter type: (_) @type name: (_) @name) @parameter
(spread_parameter (variable_declarator name: (_) @name)) @parameter
(catch_formal_parameter (catch_type . (_) @type) name: (_) @name)
(lambda_expression parameters: [(identifier) @name (inferred_parameters (identifier) @name)])
(local_variable_declaration
  type: (_) @type declarator: (variable_declarator name: (_) @name.later value: (_)? @value))
(enhanced_for_statement type: (_) @type name: (_) @name.later value: (_) @items)
(resource type: (_) @type name: (_) @name value: (_) @value)
(instanceof_expression right: (_) @type name: (_) @name.later)

(import_declaration) @import
(import_declaration (scoped_identifier name: (_) @name.import) .)

(field_access object: (_) @object field: (identifier) @member) @access
(method_invocation object: (_) @object name: (_) @member @access)
(method_reference . (_) @object (identifier) @member)
(scoped_type_identifier . (_) @object (type_identifier) @member .) @access
(method_invocation name: (_) @callee arguments: (_) @arguments) @call
(object_creation_expression type: (_) @type) @cast
(cast_expression type: (_) @type) @cast
(generic_type . (_) @head (type_arguments (_)? @argument)) @generic
(array_type element: (_) @inner) @list
(array_access array: (_) @object) @index
(parenthesized_expression (_) @inner) @same
