"""HTTP routes, one file per client dialect."""
