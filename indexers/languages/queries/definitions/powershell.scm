(class_statement . (simple_name) @name (simple_name)? @base "{" @body) @class
(enum_statement (simple_name) @name "{" @body) @class

(function_statement (function_name) @name "{" @body) @function
(class_method_definition (type_literal)? @type (simple_name) @name "{" @body) @function
(script_block_expression) @scope

(class_property_definition (type_literal)? @type (variable) @name) @variable
(enum_member (simple_name) @name) @variable
(script_parameter (attribute_list)? @type (variable) @name) @local
(class_method_parameter (type_literal)? @type (variable) @name) @local
