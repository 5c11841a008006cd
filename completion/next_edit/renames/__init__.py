"""The other places of a name that the user has changed. They follow by rule, with no gate."""
