[(identifier) (type_identifier)] @use
(package_identifier (identifier) @ignore)
(import_declaration path: (identifier) @ignore)

[(block) (indented_block) (for_expression) (case_clause)] @scope
[(function_definition) (function_declaration) (lambda_expression)] @scope.function
(function_definition return_type: (_) @result) @scope
(function_declaration return_type: (_) @result) @scope
[(class_definition) (trait_definition) (object_definition) (enum_definition)] @scope.class
(_ extend: (extends_clause [(type_identifier) (generic_type)] @base)) @scope
(instance_expression (type_identifier) @base (template_body) @scope.class)

(class_definition name: (_) @name) @class
(trait_definition name: (_) @name) @class
(object_definition name: (_) @name) @class
(enum_definition name: (_) @name) @class
(simple_enum_case name: (_) @name)
(type_definition name: (_) @name type: (_) @type)
(function_definition name: (identifier) @name.overload) @function
(function_declaration name: (identifier) @name.overload) @function
(class_parameter name: (_) @name type: (_) @type)
(parameter name: (_) @name type: (_) @type) @parameter
(val_definition pattern: (_) @name type: (_)? @type value: (_) @value)
(var_definition pattern: (_) @name type: (_)? @type value: (_) @value)
(val_declaration name: (_) @name type: (_) @type)
(lambda_expression parameters: (identifier) @name)
(binding name: (_) @name type: (_)? @type)
(enumerator . (_) @name.fresh . (_) @items)
(case_clause pattern: (_) @name)
(typed_pattern pattern: (identifier) @name type: (_) @type)
(tuple_pattern (_) @part)
(case_class_pattern pattern: (_) @part)
(infix_pattern [left: (_) @part right: (_) @part])
(case_clause pattern: (identifier) @variable (#match? @variable "^[A-Z]"))

(import_declaration) @import
(import_declaration path: (identifier) @name.import .)
(namespace_selectors (identifier) @name.import)
(arrow_renamed_identifier name: (_) @source alias: (identifier) @name.alias)

(field_expression value: (_) @object field: (identifier) @member) @access
(infix_expression left: (_) @object operator: (identifier) @member)
(stable_type_identifier (_) @object (type_identifier) @member) @access
(call_expression
  function: (_) @callee arguments: (arguments (assignment_expression left: (identifier) @keyword)))
(call_expression function: (_) @callee arguments: (_) @arguments) @call
(instance_expression [(type_identifier) (generic_type)] @type) @cast
(generic_type type: (_) @head type_arguments: (type_arguments (_) @argument)) @generic
