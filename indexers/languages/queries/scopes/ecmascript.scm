; What JavaScript and TypeScript share.
[(identifier) (shorthand_property_identifier)] @use

[(statement_block) (for_statement) (for_in_statement) (catch_clause) (switch_body)] @scope
[(class_declaration) (class)] @scope
(arrow_function) @scope.function
[(function_declaration) (generator_function_declaration) (function_expression)
 (generator_function) (method_definition)] @scope.method
(class_body) @scope.class
[(object) (object_pattern)] @scope.record

(class_declaration name: (_) @name body: (_) @body) @class
(class name: (_) @name)
(class body: (_) @inner) @same
(function_declaration name: (_) @name) @function
(generator_function_declaration name: (_) @name) @function
(function_expression name: (_) @name)
(class_body
  (method_definition name: [(property_identifier) (private_property_identifier)] @name) @function)
(class_body
  (method_definition "get" @getter name: [(property_identifier) (private_property_identifier)] @name) @function)
(arrow_function parameter: (_) @name @parameter)
(lexical_declaration (variable_declarator name: (_) @name value: (_)? @value))
(variable_declaration (variable_declarator name: (_) @name.hoisted value: (_)? @value))
(for_in_statement kind: _ left: (_) @name operator: "of" right: (_) @items)
(for_in_statement kind: _ left: (_) @name operator: "in")
(catch_clause parameter: (_) @name)
(object_pattern (_) @part)
(array_pattern (_) @part)
(rest_pattern (_) @part)
(pair_pattern value: (_) @part)
(assignment_pattern left: (_) @part) @same
(object_assignment_pattern left: (_) @part)

(pair key: (property_identifier) @key value: (_) @value)
(pair_pattern key: (property_identifier) @key value: (_) @value)
(object (method_definition name: (property_identifier) @key) @value)
(shorthand_property_identifier) @key @shorthand
(shorthand_property_identifier_pattern) @key @shorthand @use
(object (spread_element (_) @base)) @scope.record

(import_statement (import_clause (identifier) @name.alias)) @import
(import_statement (import_clause (namespace_import (identifier) @name.alias))) @import
(import_statement (import_clause (named_imports [
  (import_specifier name: (identifier) @name.import !alias)
  (import_specifier name: (identifier) @source alias: (_) @name.alias)]))) @import
(export_statement source: (_)) @import
(export_statement (namespace_export (identifier) @name.alias @export)) @import
(export_statement
  (export_clause (export_specifier name: (identifier) @name.import @export !alias))
  source: (_)) @import
(export_statement
  (export_clause (export_specifier name: (identifier) @source alias: (_) @name.alias @export))
  source: (_)) @import
(export_statement
  (export_clause (export_specifier alias: (identifier) @name.alias @export)) !source) @import
(export_statement (export_clause (export_specifier name: (_) @exported)) !source)
(export_statement declaration: (_) @exported)
(export_statement "default" declaration: (_ name: (_) @default))
(export_statement "default" value: (_) @default)
(variable_declarator
  name: [
    (identifier) @name.alias
    (object_pattern (shorthand_property_identifier_pattern) @name.import)
    (object_pattern (pair_pattern key: (_) @source value: (identifier) @name.alias))]
  value: (call_expression function: (identifier) @_require)
  (#eq? @_require "require")) @import
(assignment_expression
  left: (member_expression) @_exports
  right: [
    (identifier) @exports
    (object (shorthand_property_identifier) @variable)
    (object (pair key: (property_identifier) @name @export value: (_) @value))]
  (#eq? @_exports "module.exports"))
(assignment_expression
  left: (member_expression object: (_) @_exports property: (_) @name @export)
  right: (_) @value
  (#any-of? @_exports "exports" "module.exports"))

(member_expression object: (_) @object property: (_) @member) @access
(call_expression function: (_) @callee arguments: (_) @arguments) @call
(new_expression constructor: (_) @callee arguments: (_)? @arguments) @call
(subscript_expression object: (_) @object) @index
(await_expression (_) @inner) @same
(parenthesized_expression (_) @inner) @same
(ternary_expression consequence: (_) @inner alternative: (_) @inner) @same
(binary_expression left: (_) @inner operator: ["||" "??"] right: (_) @inner) @same
(assignment_expression left: (_) @target) @assignment
(array . (_) @inner) @list
(array_pattern) @row
(return_statement (_) @returned)
(arrow_function body: (expression) @returned)
(if_statement
  condition: (_ (binary_expression left: (identifier) @narrowed operator: "instanceof" right: (_) @type))
  consequence: (_) @region)
