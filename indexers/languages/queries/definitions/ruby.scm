(call !receiver method: (identifier) @_require (#any-of? @_require "require" "require_relative")) @import

(class name: (_) @name superclass: (_)? @base . [(body_statement) (comment) "end"] @body) @class
(module name: (_) @name . [(body_statement) (comment) "end"] @body) @class
(_
  name: [(constant) (scope_resolution)] @name
  body: (body_statement (call method: (identifier) @_mixin arguments: (_) @base))
  (#any-of? @_mixin "include" "extend" "prepend")) @class

(method name: (_) @name [(body_statement) "end"] @body) @function
(singleton_method name: (_) @name [(body_statement) "end"] @body) @function
(method name: (_) @name "=" @body) @function
[(block) (do_block)] @scope

(assignment left: (constant) @name right: (_) @value) @variable
(assignment left: (instance_variable) @name right: (_) @value) @field
(call
  method: (identifier) @_attribute
  arguments: (argument_list (simple_symbol) @name)
  (#any-of? @_attribute "attr_reader" "attr_accessor")) @variable
(assignment left: (identifier) @name right: (_) @value) @local
(method_parameters (identifier) @name @local)
(block_parameters (identifier) @name @local)
