; A relation has the type that it names.
(method_declaration
  name: (_) @name
  body: (_ (return_statement (member_call_expression
    name: (name) @_relation
    arguments: (_ . (argument (class_constant_access_expression . (name) @type))))))
  (#match? @_relation "^(has|belongsTo|morph)")) @function

; The columns in migrations.
(scoped_call_expression
  scope: (name) @_schema
  name: (name) @_change
  arguments: (_ . (argument (string) @name @implied @last))
  (#eq? @_schema "Schema")
  (#any-of? @_change "create" "table")) @extension
(member_call_expression
  object: (variable_name) @_table
  name: (name) @_type
  arguments: (arguments . (argument (string) @name))
  (#eq? @_table "$table")
  (#not-match? @_type "^(drop|rename|foreign$|index|unique|primary|fullText)")) @field
