(class_declaration (class_heritage (_) @base) body: (_) @scope.class)
(class (class_heritage (_) @base) body: (_) @scope.class)
(formal_parameters (_) @name @parameter)
(field_definition property: (_) @name value: (_)? @value)
(assignment_expression
  left: (member_expression object: (this) property: (_) @name.member)
  right: (_) @value)
