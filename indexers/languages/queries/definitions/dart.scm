(import_or_export) @import

(class_definition name: (_) @name superclass: (_)? @base interfaces: (_)? @base body: (_) @body) @class
(mixin_declaration (identifier) @name (class_body) @body) @class
(enum_declaration name: (_) @name body: (_) @body) @class
(extension_declaration class: (type_identifier) @name body: (_) @body) @extension
(type_alias . (type_identifier) @name "=" . (_) @base) @class

; A body follows its signature, and is no part of it.
((method_signature [
  (function_signature name: (_) @name)
  (getter_signature name: (_) @name)
  (setter_signature name: (_) @name)
  (constructor_signature (identifier) @name . (formal_parameter_list))
  (factory_constructor_signature (identifier) @name . (formal_parameter_list))]) @function
  . (function_body) @body)
((function_signature name: (_) @name) @function . (function_body) @body)
(declaration [
  (function_signature name: (_) @name)
  (constructor_signature (identifier) @name . (formal_parameter_list))
  (constant_constructor_signature (identifier) @name . (formal_parameter_list))]) @function
(function_signature (type_identifier) @type name: (_) @name) @function
(getter_signature (type_identifier) @type name: (_) @name) @function
(function_expression) @scope

(declaration
  (type_identifier)? @type (initialized_identifier_list (initialized_identifier . (identifier) @name))) @variable
(static_final_declaration . (identifier) @name . (_) @value) @variable
(enum_constant name: (_) @name) @variable
(formal_parameter (type_identifier)? @type name: (_) @name) @local
(initialized_variable_definition (type_identifier)? @type name: (_) @name . value: (_)? @value) @local
