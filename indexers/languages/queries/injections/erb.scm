(code) @ruby
