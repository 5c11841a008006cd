; Members that a call in a model defines.
(call
  !receiver
  method: (identifier) @_macro
  arguments: (argument_list . (simple_symbol) @name @implied @last)
  (#any-of? @_macro "belongs_to" "has_one" "has_many" "has_and_belongs_to_many")) @field
(call
  !receiver
  method: (identifier) @_macro
  arguments: (argument_list
    . (simple_symbol) @name (pair key: (hash_key_symbol) @_key value: (string) @type))
  (#any-of? @_macro "belongs_to" "has_one" "has_many" "has_and_belongs_to_many")
  (#eq? @_key "class_name")) @field
(call
  !receiver
  method: (identifier) @_macro @chainable
  arguments: (argument_list . (simple_symbol) @name . (_) @value)
  (#eq? @_macro "scope")) @field
(call
  !receiver
  method: (identifier) @_macro
  arguments: (argument_list (simple_symbol) @name)
  (#any-of? @_macro "attribute" "delegate" "enum" "has_one_attached" "has_many_attached"
    "has_rich_text" "store_accessor")) @field

; The columns in db/schema.rb. Migrations, which may be out of date, name tables with symbols.
(call
  method: (identifier) @_create
  arguments: (argument_list . (string) @name @implied @last)
  block: (do_block)
  (#eq? @_create "create_table")) @extension
(call
  receiver: (identifier) @_table
  method: (identifier) @_type
  arguments: (argument_list . (string) @name @last)
  (#eq? @_table "t")
  (#not-any-of? @_type "index" "check_constraint")) @field
