(call
  target: (identifier) @_keyword
  (arguments . (alias) @name)
  (do_block "do" . _ @body)
  (#any-of? @_keyword "defmodule" "defprotocol")) @class

(call
  target: (identifier) @_keyword
  (arguments . [
    (identifier) @name
    (call target: (identifier) @name)
    (binary_operator left: (call target: (identifier) @name) operator: "when")]
    ","? @body)
  (do_block)? @body
  (#any-of? @_keyword "def" "defp" "defmacro" "defmacrop" "defguard" "defdelegate")) @function
(anonymous_function) @scope

(binary_operator left: (identifier) @name operator: "=" right: (_) @value) @local
