"""Running models: worker processes on local devices, or an upstream server."""
