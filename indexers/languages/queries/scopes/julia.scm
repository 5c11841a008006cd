(identifier) @use
(macro_identifier (identifier) @ignore)
(quote_expression (identifier) @ignore)
(named_argument . (identifier) @ignore)
(named_field . (identifier) @ignore)

[(for_statement) (while_statement) (let_statement) (comprehension_expression)
 (try_statement)] @scope
[(function_definition) (macro_definition)] @scope.isolated
[(arrow_function_expression) (do_clause)] @scope.function
(assignment . (call_expression)) @scope.function
(struct_definition) @scope.class

(struct_definition (type_head [
  (identifier) @name
  (parametrized_type_expression . (identifier) @name)
  (binary_expression . [(identifier) @name (parametrized_type_expression . (identifier) @name)])])) @class
(abstract_definition (type_head [(identifier) @name (binary_expression . (identifier) @name)]))
(struct_definition [(identifier) @name (typed_expression . (identifier) @name (_) @type)])
(function_definition (signature [
  (call_expression . (identifier) @name)
  (_ . (call_expression . (identifier) @name))])) @function
(assignment . (call_expression . (identifier) @name)) @function
(signature [(call_expression (argument_list) @name) (_ . (call_expression (argument_list) @name))])
(assignment . (call_expression (argument_list) @name))
(do_clause (argument_list) @name)
(arrow_function_expression . [(identifier) (argument_list)] @name)
(assignment . [(identifier) (open_tuple) (tuple_expression)] @name.assigned (_) @value .)
(for_binding . (_) @name)
(let_binding . (identifier) @name.later (_) @value .)
(catch_clause . (identifier) @name)
(argument_list (_) @part)
(open_tuple (_) @part)
(tuple_expression (_) @part)
(named_argument . (_) @part)
(splat_expression . (_) @part)
(typed_expression . (identifier) @part (_) @type .) @cast

(field_expression value: (_) @object (identifier) @member .) @access
(call_expression . (_) @callee) @call
(parametrized_type_expression . (_) @inner) @same
