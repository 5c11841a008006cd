[(identifier) (implicit_parameter)] @use
(using_directive) @import
(qualified_name (identifier) @ignore)
(using_directive (identifier) @ignore)
(namespace_declaration name: (identifier) @ignore)
(file_scoped_namespace_declaration name: (identifier) @ignore)
(anonymous_object_creation_expression (identifier) @ignore . "=")
(attribute_argument . (identifier) @ignore . "=")
(argument name: (_) @ignore)

[(block) (for_statement) (foreach_statement) (catch_clause) (using_statement) (switch_section)
 (switch_expression_arm) (query_expression)] @scope
[(method_declaration) (constructor_declaration) (lambda_expression) (local_function_statement)
 (operator_declaration) (indexer_declaration) (delegate_declaration)] @scope.function
(method_declaration returns: (_) @result) @scope
[(class_declaration) (struct_declaration) (interface_declaration) (record_declaration)
 (enum_declaration)] @scope.class
(_ (base_list (_) @base)) @scope
(object_creation_expression initializer: (_) @scope.record)

(class_declaration name: (_) @name) @class
(struct_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @class
(record_declaration name: (_) @name) @class
(enum_declaration name: (_) @name) @class
(type_parameter name: (_) @name.generic)
(method_declaration name: (_) @name.overload) @function
(local_function_statement name: (_) @name) @function
(property_declaration type: (_) @type name: (_) @name)
(enum_member_declaration name: (_) @name)
(parameter type: (_)? @type name: (_) @name) @parameter
(implicit_parameter) @name
(variable_declaration type: (_) @type (variable_declarator name: (_) @name (_)? @value))
(foreach_statement type: (_) @type left: (identifier) @name right: (_) @items)
(catch_declaration type: (_) @type name: (_) @name)
(declaration_pattern type: (_) @type name: (_) @name)
(declaration_expression type: (_) @type name: (_) @name)
(parenthesized_variable_designation name: (_) @name)
(from_clause name: (_) @name)

(object_creation_expression initializer: (_ (assignment_expression left: (identifier) @key)))
(member_access_expression expression: _ @object name: (identifier) @member) @access
(member_access_expression expression: _ @object name: (generic_name (identifier) @member)) @access
(member_binding_expression name: (identifier) @member) @access
(conditional_access_expression condition: (_) @object [
  (member_binding_expression name: (identifier) @member)
  (_ . (member_binding_expression name: (identifier) @member))
  (_ . (_ . (member_binding_expression name: (identifier) @member)))])
(invocation_expression function: (_) @callee arguments: (_ (argument name: (_) @keyword)))
(invocation_expression function: (_) @callee arguments: (_) @arguments) @call
(object_creation_expression type: (_) @type) @cast
(cast_expression type: (_) @type) @cast
(generic_name (identifier) @head (type_argument_list (_) @argument)) @generic
(array_type type: (_) @inner) @list
(element_access_expression expression: (_) @object) @index
(nullable_type type: (_) @inner) @same
(await_expression (_) @inner) @same
(parenthesized_expression (_) @inner) @same
