; What a Vue or Svelte component takes.
(call_expression
  function: (identifier) @_define
  (#any-of? @_define "defineProps" "defineModel" "defineEmits")) @props
(export_statement
  value: [
    (object (pair key: (property_identifier) @_props) @props)
    (call_expression arguments: (_ (object (pair key: (property_identifier) @_props) @props)))]
  (#eq? @_props "props"))
(lexical_declaration
  (variable_declarator value: (call_expression function: (identifier) @_rune))
  (#eq? @_rune "$props")) @props
(export_statement declaration: (lexical_declaration "let")) @props
