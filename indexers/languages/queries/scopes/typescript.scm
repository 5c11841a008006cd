(type_identifier) @use

[(abstract_class_declaration) (interface_declaration) (type_alias_declaration) (index_signature)
 (conditional_type)] @scope
[(function_signature) (method_signature) (abstract_method_signature) (call_signature)
 (construct_signature) (function_type) (constructor_type)] @scope.function
(_ parameters: (formal_parameters) return_type: (_) @result) @scope
[(interface_body) (object_type)] @scope.class
(enum_body) @scope.namespace
(_ (class_heritage (extends_clause value: (_) @base)) body: (class_body) @scope.class)
(_ (class_heritage (implements_clause (_) @base)) body: (class_body) @scope.class)
(interface_declaration (extends_type_clause (_) @base) body: (_) @scope.class)

(abstract_class_declaration name: (_) @name body: (_) @body) @class
(interface_declaration name: (_) @name body: (_) @body) @class
(enum_declaration name: (_) @name body: (_) @body) @class
(internal_module name: (identifier) @name body: (_) @body) @class
(type_alias_declaration name: (_) @name value: (_) @type) @outside
(function_signature name: (_) @name) @function
(method_signature name: (property_identifier) @name) @function
(abstract_method_signature name: (property_identifier) @name) @function
(public_field_definition
  name: [(property_identifier) (private_property_identifier)] @name type: (_)? @type value: (_)? @value)
(property_signature name: (property_identifier) @name type: (_)? @type)
(enum_body name: (property_identifier) @name)
(enum_assignment name: (property_identifier) @name)
(variable_declarator name: (_) @name type: (_) @type)
(required_parameter
  pattern: [(identifier) (object_pattern) (array_pattern) (rest_pattern)] @name
  type: (_)? @type value: (_)? @value) @parameter
(optional_parameter pattern: (_) @name type: (_)? @type) @parameter
(required_parameter [(accessibility_modifier) "readonly"] pattern: (identifier) @name.member)
(optional_parameter [(accessibility_modifier) "readonly"] pattern: (identifier) @name.member)
(type_parameter name: (_) @name.generic constraint: (constraint (_) @type)?)
(mapped_type_clause name: (_) @name.generic)
(infer_type . (type_identifier) @name.generic)
(index_signature name: (_) @name)
(tuple_type [(required_parameter name: (_) @ignore) (optional_parameter name: (_) @ignore)])

(nested_type_identifier module: (_) @object name: (_) @member) @access
(lookup_type . (_) @object (literal_type (string (string_fragment) @member))) @access
(generic_type name: (_) @head type_arguments: (type_arguments (_) @argument)) @generic
(new_expression constructor: (_) @head type_arguments: (type_arguments (_) @argument)) @generic
(array_type (_) @inner) @list
(object_type . (index_signature type: (_) @inner) .) @list @mapping
(tuple_type) @row
(type_annotation (_) @inner) @same
(union_type (_) @inner) @same
(intersection_type (_) @inner) @same
(parenthesized_type (_) @inner) @same
(readonly_type (_) @inner) @same
(type_query (_) @inner) @same
(non_null_expression (_) @inner) @same
(as_expression . (_) @inner "const") @same
(as_expression (_) . (_) @type .) @cast
(satisfies_expression (_) @type .) @cast
