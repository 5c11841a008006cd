((plain_value) @use (#match? @use "^--"))
((property_name) @name (#match? @name "^--"))
