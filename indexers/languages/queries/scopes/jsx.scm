(jsx_opening_element name: (_) @callee) @scope.record @call @properties
(jsx_self_closing_element name: (_) @callee) @scope.record @call @properties
(jsx_attribute . (property_identifier) @key (jsx_expression (_) @value)?)
; A name in lower case is HTML's.
([(jsx_opening_element name: (identifier) @ignore)
  (jsx_closing_element name: (identifier) @ignore)
  (jsx_self_closing_element name: (identifier) @ignore)]
 (#match? @ignore "^[a-z]"))
