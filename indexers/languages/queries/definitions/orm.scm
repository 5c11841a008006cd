; Django's and SQLAlchemy's relations have the type that they name.
(assignment
  left: (identifier) @name
  right: (call
    function: (_) @_relation
    arguments: (argument_list . [(identifier) (string)] @type))
  (#match? @_relation "(ForeignKey|OneToOneField|ManyToManyField|relationship)$")) @variable

; They can also give that type a member.
(call
  function: (_) @_relation
  arguments: (argument_list
    . [(identifier) (string)] @owner
    (keyword_argument name: (_) @_reverse value: (string) @name))
  (#match? @_relation "(ForeignKey|OneToOneField|ManyToManyField|relationship)$")
  (#any-of? @_reverse "related_name" "backref")) @variable
