; A block goes by its last label: `variable "region"`, `resource "aws_vpc" "main"`.
(config_file (body (block (string_lit (template_literal) @name) . (block_start) @body) @class))
(config_file (body (block
  . (identifier) @_keyword
  (body (attribute . (identifier) @name (expression) @value) @variable)
  (#any-of? @_keyword "locals" "variable" "output"))))
