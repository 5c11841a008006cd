[(identifier) (constant)] @use
(call !receiver method: (identifier) @use.call)
(call !receiver method: (identifier) @_require (#any-of? @_require "require" "require_relative")) @import

[(block) (do_block) (lambda)] @scope
[(method) (singleton_method)] @scope.isolated
[(class) (module)] @scope.class
(class superclass: (superclass (_) @base)) @scope
(_
  name: (constant)
  body: (body_statement (call method: (identifier) @_mixin arguments: (argument_list (_) @base)))
  (#any-of? @_mixin "include" "extend" "prepend")) @scope

(class name: (constant) @name) @class
(module name: (constant) @name) @class
(method name: (identifier) @name.call) @function
(singleton_method name: (identifier) @name.call) @function
(method_parameters (_) @name @parameter)
(block_parameters (_) @name)
(lambda_parameters (_) @name)
(assignment left: (constant) @name right: (_) @value)
(assignment left: [(identifier) (left_assignment_list)] @name.assigned right: (_) @value)
(operator_assignment left: (identifier) @name.assigned)
(for pattern: (_) @name.assigned)
(exception_variable (identifier) @name.assigned)
(instance_variable) @name.member
(assignment left: (instance_variable) @name.member right: (_) @value)
(left_assignment_list (_) @part)
(rest_assignment (_) @part)
(destructured_parameter (_) @part)
(optional_parameter name: (_) @part)
(keyword_parameter name: (_) @part)
(splat_parameter name: (_) @part)
(hash_splat_parameter name: (_) @part)
(block_parameter name: (_) @part)

(hash) @scope.record
(argument_list (pair !value) @scope.record)
(pair key: (hash_key_symbol) @key @use !value) @shorthand
(call method: (_) @callee arguments: (argument_list (pair key: (hash_key_symbol) @keyword value: (_))))
(call receiver: (_) @object method: (identifier) @member @access)
(scope_resolution scope: (_) @object name: (_) @member) @access
(call method: (_) @callee) @call
