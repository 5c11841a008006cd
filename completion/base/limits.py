"""How much one client may ask. Each is far above real use; docs/team.md states them."""

BODY_BYTES = 16 << 20
BODY_SECONDS = 60
NESTING = 64
# For each LSP connection.
DOCUMENTS = 2000
DOCUMENT_CHARS = 64 << 20
PENDING_REQUESTS = 64
UNREAD_BYTES = 16 << 20
# WebSockets and HTTP requests under way.
CONNECTIONS = 800
CONNECTIONS_PER_USER = 128
# Generations that are running or waiting, for each model.
QUEUE = 256
QUEUE_PER_USER = 64
REQUESTS_PER_SECOND = 100
BURST = 1000
