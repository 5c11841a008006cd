(create_table (object_reference name: (_) @name)) @variable
(create_view (object_reference name: (_) @name) (keyword_as) @body) @function
(create_materialized_view (object_reference name: (_) @name) (keyword_as) @body) @function
(create_function (keyword_function) . (object_reference name: (_) @name) (function_body) @body) @function
(create_type (object_reference name: (_) @name)) @variable
