(package_clause name: (_) @package)
(import_declaration) @import

(class_definition name: (_) @name extend: (_)? @base body: (_)? @body) @class
(trait_definition name: (_) @name extend: (_)? @base body: (_)? @body) @class
(object_definition name: (_) @name extend: (_)? @base body: (_)? @body) @class
(enum_definition name: (_) @name body: (_) @body) @class
(type_definition name: (_) @name type: (_) @base @value) @class

(function_definition name: (_) @name return_type: (_)? @type "=" @body) @function
(function_declaration name: (_) @name return_type: (_)? @type) @function
(lambda_expression) @scope

(val_definition pattern: (identifier) @name type: (_)? @type value: (_) @value) @variable
(var_definition pattern: (identifier) @name type: (_)? @type value: (_) @value) @variable
(val_declaration name: (_) @name type: (_) @type) @variable
(class_parameter name: (_) @name type: (_) @type) @variable
(simple_enum_case name: (_) @name) @variable
(parameter name: (_) @name type: (_) @type) @local
(enumerator . (identifier) @name @local . (_) @value)
