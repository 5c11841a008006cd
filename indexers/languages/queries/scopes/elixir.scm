[(identifier) (alias)] @use
(call target: (identifier) @use.call)
(binary_operator operator: "|>" right: (identifier) @use.call)
(unary_operator operator: "&" operand: (binary_operator left: (identifier) @use.call operator: "/"))
(unary_operator operator: "@" operand: [(identifier) @ignore (call target: (identifier) @ignore)])

[(do_block) (else_block) (stab_clause)] @scope
(call target: (identifier) @_keyword (#any-of? @_keyword "for" "with" "test")) @scope
(call
  target: (identifier) @_keyword
  (#any-of? @_keyword "def" "defp" "defmacro" "defmacrop" "defguard")) @scope.function
(call
  target: (identifier) @_keyword
  (arguments . (alias) @name)
  (do_block) @body @scope.class
  (#eq? @_keyword "defmodule")) @class

(call
  target: (identifier) @_keyword
  (arguments . [
    (identifier) @name.call
    (call target: (identifier) @name.call)
    (binary_operator left: (call target: (identifier) @name.call) operator: "when")])
  (#any-of? @_keyword "def" "defp" "defmacro" "defmacrop" "defguard")) @function
(call
  target: (identifier) @_keyword
  (arguments . [
    (call (arguments) @name)
    (binary_operator left: (call (arguments) @name) operator: "when")])
  (#any-of? @_keyword "def" "defp" "defmacro" "defmacrop" "defguard"))
(stab_clause left: [(arguments) @name (binary_operator left: (arguments) @name)])
(call
  target: (identifier) @_keyword
  (do_block (stab_clause left: (arguments (identifier) @variable)))
  (#eq? @_keyword "cond"))
(binary_operator left: (_) @name.fresh operator: ["=" "<-"] right: (_) @after)
(arguments [(identifier) (tuple) (list) (map) (keywords) (binary_operator)] @part)
(tuple [(identifier) (tuple) (list) (map) (binary_operator)] @part)
(list [(identifier) (tuple) (list) (map) (keywords) (binary_operator)] @part)
(map (map_content) @part)
(map_content (_) @part)
(keywords (pair) @part)
(pair value: [(identifier) (tuple) (list) (map) (binary_operator)] @part)
(binary_operator left: (_) @part operator: ["=" "|" "<>"] right: (_) @part)
(binary_operator left: (_) @part operator: "\\\\")

(dot left: (_) @object right: (identifier) @member) @access
(call target: (_) @callee) @call
