(variable) @use
(command_name) @use.call

[(function_statement) (class_method_definition)] @scope.function
(script_block_expression) @scope

(function_statement (function_name) @name.call) @function
(script_parameter (variable) @name) @parameter
(class_method_parameter (variable) @name) @parameter
(class_property_definition (variable) @ignore)
(foreach_statement . (variable) @name.hoisted)
(left_assignment_expression
  (logical_expression (bitwise_expression (comparison_expression (additive_expression
    (multiplicative_expression (format_expression (range_expression (array_literal_expression
      (unary_expression (variable) @name.hoisted))))))))))
