"""The wire: HTTP and LSP. Client-specific types live only here."""
