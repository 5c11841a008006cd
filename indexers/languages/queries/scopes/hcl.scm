; A name is spelled one way where it is declared, and after `var.` or `local.` where it is used.
(block
  . (identifier) @_keyword
  . (string_lit (template_literal) @name.call)
  (#eq? @_keyword "variable"))
(block
  . (identifier) @_keyword (body (attribute . (identifier) @name)) (#eq? @_keyword "locals"))
(_ (variable_expr) @_holder . (get_attr (identifier) @use.call) (#eq? @_holder "var"))
(_ (variable_expr) @_holder . (get_attr (identifier) @use) (#eq? @_holder "local"))
