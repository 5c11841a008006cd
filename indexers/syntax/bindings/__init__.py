"""Which binding a name means: by scope, then by import, then by its receiver's type.

`reading` turns a file's scopes query into `names`. `program` follows imports between files,
`lookup` finds declarations, and `inference` finds the types that it needs for members.
"""
