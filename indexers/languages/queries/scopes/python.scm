(identifier) @use

(function_definition return_type: (_)? @result) @scope.function
(lambda) @scope.function
[(list_comprehension) (set_comprehension) (dictionary_comprehension) (generator_expression)] @scope
(class_definition body: (_) @scope.namespace)
(class_definition superclasses: (argument_list (_) @base) body: (_) @scope.namespace)
; Python evaluates these before it enters the function or comprehension that they stand in.
(default_parameter value: (_) @scope.outside)
(typed_default_parameter value: (_) @scope.outside)
(typed_default_parameter type: (_) @scope.outside)
(typed_parameter type: (_) @scope.outside)
(function_definition return_type: (_) @scope.outside)
(_ body: (_) . (for_in_clause right: (identifier) @scope.outside))
(_ body: (_) . (for_in_clause right: [(attribute) (call) (subscript)] @scope.outside))
(global_statement (identifier) @outer)
(nonlocal_statement (identifier) @outer)

(class_definition name: (_) @name body: (_) @body) @class
(function_definition name: (_) @name) @function
(decorated_definition
  (decorator) @getter
  (function_definition name: (_) @name) @function
  (#match? @getter "property$"))
(function_definition type_parameters: (_ (type (identifier) @name.generic)))
(type_alias_statement left: (type (identifier) @name) right: (_) @value)

(parameters . (identifier) @name.receiver (#any-of? @name.receiver "self" "cls"))
(parameters (identifier) @name @parameter)
(lambda_parameters (identifier) @name @parameter)
(default_parameter name: (_) @name value: (_) @value) @parameter
(typed_parameter . (identifier) @name type: (_) @type) @parameter
(typed_default_parameter name: (_) @name type: (_) @type) @parameter
(parameters [(list_splat_pattern) (dictionary_splat_pattern)] @name)
(lambda_parameters [(list_splat_pattern) (dictionary_splat_pattern)] @name)
(typed_parameter . [(list_splat_pattern) (dictionary_splat_pattern)] @name)

(assignment
  left: [(identifier) (pattern_list) (tuple_pattern) (list_pattern)] @name
  type: (_)? @type
  right: (_)? @value)
(assignment
  left: (attribute object: (identifier) @_self attribute: (_) @name.member)
  type: (_)? @type
  right: (_)? @value
  (#any-of? @_self "self" "cls"))
(pattern_list
  (attribute object: (identifier) @_self attribute: (_) @name.member)
  (#eq? @_self "self"))
(for_statement left: (_) @name right: (_) @items)
(for_in_clause left: (_) @name right: (_) @items)
(as_pattern . (_) @entered alias: (as_pattern_target (_) @name))
(as_pattern (case_pattern) (identifier) @name)
(named_expression name: (_) @name.hoisted value: (_) @value)
(case_pattern (dotted_name . (identifier) @name .))
(keyword_pattern (dotted_name . (identifier) @name .))
(splat_pattern (identifier) @name)
(pattern_list (_) @part)
(tuple_pattern (_) @part)
(list_pattern (_) @part)
(list_splat_pattern (identifier) @part)
(dictionary_splat_pattern (identifier) @part)
(as_pattern_target (tuple (identifier) @part))

(import_from_statement) @import
(import_statement name: (dotted_name . (identifier) @name.alias)) @import
(import_statement name: (aliased_import alias: (_) @name.alias)) @import
(import_from_statement name: (dotted_name (identifier) @name.import)) @import
(import_from_statement
  name: (aliased_import name: (dotted_name (identifier) @source) alias: (_) @name.alias)) @import
(import_statement name: (aliased_import name: (dotted_name (identifier) @ignore)))
(import_from_statement module_name: (dotted_name (identifier) @ignore))
(relative_import (dotted_name (identifier) @ignore))
(future_import_statement (dotted_name (identifier) @ignore))

(attribute object: (_) @object attribute: (_) @member) @access
(member_type (type) @object (identifier) @member) @access
(dotted_name (identifier) @object . (identifier) @member)
(call function: (_) @callee arguments: (argument_list (keyword_argument name: (_) @keyword)))
(class_definition superclasses: (argument_list (keyword_argument name: (_) @ignore)))
(class_pattern (dotted_name (identifier) @object .) (case_pattern (keyword_pattern . (identifier) @member)))

; Strings that hold names: the list of exports, and annotations in quotes.
(assignment
  left: (identifier) @_all
  right: (_ (string (string_content) @names.first))
  (#eq? @_all "__all__"))
(type (string (string_content) @names.all))
(type (string (string_content) @inner) @same)
(generic_type
  (identifier) @_literal
  (type_parameter (type (string (string_content) @ignore)))
  (#any-of? @_literal "Literal" "Annotated"))
(type
  (subscript value: (_) @_head subscript: (string (string_content) @names.all @inner) @same)
  (#not-match? @_head "(Literal|Annotated)$"))

(call function: (_) @callee arguments: (_) @arguments) @call
(subscript value: (_) @head subscript: (_) @argument) @generic
(generic_type (identifier) @head (type_parameter (type) @argument)) @generic
(type (_) @inner) @same
(union_type (type) @inner) @same
(await (_) @inner) @same
(parenthesized_expression (_) @inner) @same
(boolean_operator (_) @inner) @same
(binary_operator left: (_) @inner operator: "|" right: (_) @inner) @same
(conditional_expression . (_) @inner (_) (_) @inner .) @same
(named_expression value: (_) @inner) @same
(assignment right: (assignment right: (_) @inner) @same)
(list . (_) @inner) @list
(list_comprehension body: (_) @inner) @list
(generator_expression body: (_) @inner) @list
[(tuple) (expression_list) (pattern_list) (tuple_pattern)] @row
(return_statement (_) @returned)

(if_statement
  condition: [
    (call function: (identifier) @_test arguments: (_ . (identifier) @narrowed . (_) @type))
    (boolean_operator
      (call function: (identifier) @_test arguments: (_ . (identifier) @narrowed . (_) @type)))]
  consequence: (_) @region
  (#eq? @_test "isinstance"))
(elif_clause
  condition: (call function: (identifier) @_test arguments: (_ . (identifier) @narrowed . (_) @type))
  (#eq? @_test "isinstance")) @region
(block
  (assert_statement
    (call function: (identifier) @_test arguments: (_ . (identifier) @narrowed . (_) @type)))
  (#eq? @_test "isinstance")) @region
