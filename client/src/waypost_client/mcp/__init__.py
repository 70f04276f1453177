"""`waypost-mcp`: Waypost's tools for any MCP client. It needs the extra `mcp`."""
