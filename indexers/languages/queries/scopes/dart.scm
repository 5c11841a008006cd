[(identifier) (type_identifier) (identifier_dollar_escaped)] @use
(label (identifier) @ignore)
(import_or_export) @import

[(block) (for_statement) (try_statement)] @scope
[(function_expression) (function_signature) (constructor_signature) (setter_signature)
 (factory_constructor_signature) (constant_constructor_signature)] @scope.function
; A body follows its signature, and is no part of it.
((function_signature) @scope . (function_body) @until)
((method_signature [(function_signature) (constructor_signature) (setter_signature)
  (factory_constructor_signature)] @scope) . (function_body) @until)
((constructor_signature) @scope . (initializers) @until)
(function_signature (type_identifier) @result) @scope
[(class_definition) (mixin_declaration) (enum_declaration) (extension_declaration)] @scope.class
(class_definition [(superclass (type_identifier) @base) (interfaces (type_identifier) @base)]) @scope
(extension_declaration class: (type_identifier) @owner) @scope

(class_definition name: (_) @name) @class
(mixin_declaration (identifier) @name) @class
(enum_declaration name: (_) @name) @class
(enum_constant name: (_) @name)
(function_signature name: (_) @name) @function
(setter_signature name: (_) @name) @function
(getter_signature (type_identifier)? @type name: (_) @name)
(initialized_identifier . (identifier) @name)
(declaration (type_identifier) @type (initialized_identifier_list (_ . (identifier) @name)))
(static_final_declaration . (identifier) @name)
(formal_parameter (type_identifier)? @type (identifier) @name .) @parameter
(initialized_variable_definition (type_identifier)? @type name: (_) @name.later)
(initialized_variable_definition
  name: (_) @name.later . (identifier) @value . (selector (argument_part)) . (#match? @value "^[A-Z]"))
(for_loop_parts name: (_) @name.later value: (_) @after)
(catch_parameters (identifier) @name)
(import_specification (identifier) @name.alias)

; The grammar lists a chain's parts side by side, so only the first has a receiver.
(unconditional_assignable_selector (identifier) @member)
(conditional_assignable_selector (identifier) @member)
(cascade_selector (identifier) @member)
(_ [(identifier) (this) (super)] @object . [
  (selector (unconditional_assignable_selector (identifier) @member))
  (selector (conditional_assignable_selector (identifier) @member))
  (unconditional_assignable_selector (identifier) @member)])
(constructor_param (this) @object (identifier) @member)
(field_initializer . (identifier) @member @own)
(constructor_signature (identifier) @object . (identifier) @member)
(_ (identifier) @callee
  . (selector (argument_part (arguments (named_argument (label (identifier) @keyword))))))
