(variable_name (name) @use)
(variable_name (name) @inner) @same
(function_call_expression function: (name) @use.call)
(named_type (name) @use @inner) @same
(base_clause (name) @use)
(class_interface_clause (name) @use)
(use_declaration (name) @use)
(object_creation_expression (name) @use @type) @cast
(binary_expression operator: "instanceof" right: (name) @use)
(scoped_call_expression scope: (name) @use)
(scoped_property_access_expression scope: (name) @use)
(class_constant_access_expression . (name) @use)

[(function_definition) (method_declaration) (anonymous_function)] @scope.isolated
(arrow_function) @scope.function
(_ return_type: (_) @result) @scope
[(class_declaration) (interface_declaration) (trait_declaration) (enum_declaration)
 (anonymous_class)] @scope.class
(_ [(base_clause (name) @base) (class_interface_clause (name) @base)]) @scope
(_ body: (declaration_list (use_declaration (name) @base))) @scope
(anonymous_function_use_clause [(variable_name (name) @outer) (by_ref (variable_name (name) @outer))])
(global_declaration (variable_name (name) @outer))

(class_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @class
(trait_declaration name: (_) @name) @class
(enum_declaration name: (_) @name) @class
(function_definition name: (_) @name.call) @function
(method_declaration name: (_) @name.call) @function
(property_declaration type: (_)? @type (property_element name: (variable_name (name) @name)))
(declaration_list (const_declaration (const_element . (name) @name)))
(enum_case name: (_) @name)
(simple_parameter type: (_)? @type name: (variable_name (name) @name)) @parameter
(variadic_parameter name: (variable_name (name) @name))
(property_promotion_parameter type: (_)? @type name: (variable_name (name) @name.member)) @parameter
(assignment_expression left: (variable_name (name) @name) right: (_) @value)
(assignment_expression left: (subscript_expression . (variable_name (name) @name)))
(list_literal (variable_name (name) @name))
(foreach_statement (_) "as" [(variable_name (name) @name) (pair (variable_name (name) @name))])
(catch_clause name: (variable_name (name) @name))
(static_variable_declaration name: (variable_name (name) @name))

(namespace_use_declaration) @import
(namespace_use_clause [(qualified_name (name) @name.import) (name) @name.import] !alias)
(namespace_use_clause (qualified_name (name) @source) alias: (_) @name.alias)

(member_access_expression object: (_) @object name: (name) @member) @access
(nullsafe_member_access_expression object: (_) @object name: (name) @member) @access
(member_call_expression object: (_) @object name: (name) @member @access @callee) @call
(nullsafe_member_call_expression object: (_) @object name: (name) @member @access @callee) @call
(scoped_call_expression scope: (_) @object name: (name) @member @access @callee) @call
(scoped_property_access_expression scope: (_) @object name: (variable_name (name) @member)) @access
(class_constant_access_expression . (_) @object (name) @member .) @access
(function_call_expression function: (_) @callee) @call
(_ (name) @callee . arguments: (arguments (argument name: (_) @keyword)))
(optional_type (_) @inner) @same
(parenthesized_expression (_) @inner) @same
