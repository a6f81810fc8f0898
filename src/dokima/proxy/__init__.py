"""`dokima mcp`: a proxy that stands between an MCP client and a server on stdio."""
