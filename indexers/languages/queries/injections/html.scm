(script_element (start_tag) @tag (raw_text) @javascript)
(style_element (start_tag) @tag (raw_text) @css)
