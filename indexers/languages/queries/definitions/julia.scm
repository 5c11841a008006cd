(struct_definition
  (type_head [
    (identifier) @name
    (parametrized_type_expression . (identifier) @name)
    (binary_expression . [(identifier) @name (parametrized_type_expression . (identifier) @name)] (_) @base .)])
  . _ @body) @class
(abstract_definition (type_head [(identifier) @name (binary_expression . (identifier) @name)])) @class

(function_definition
  (signature [
    (call_expression . [(identifier) (field_expression)] @name)
    (typed_expression . (call_expression . (identifier) @name) (_) @type)
    (where_expression . (call_expression . [(identifier) (field_expression)] @name))])
  . _ @body) @function
(macro_definition (signature (call_expression . (identifier) @name)) . _ @body) @function
(assignment . (call_expression . (identifier) @name) . (operator) @body) @function
[(arrow_function_expression) (do_clause) (let_statement)] @scope

(struct_definition [(identifier) @name (typed_expression . (identifier) @name (_) @type)] @variable)
(assignment . (identifier) @name (_) @value .) @variable
(signature (call_expression (argument_list (typed_expression . (identifier) @name (_) @type) @local)))
(signature (_ (call_expression (argument_list (typed_expression . (identifier) @name (_) @type) @local))))
(for_binding . (identifier) @name @local (_) @value .)
