"""The language server, on a WebSocket and bridged to stdio."""
