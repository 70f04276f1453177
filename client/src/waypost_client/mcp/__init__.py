"""`waypost-mcp`: Waypost's tools for any MCP client. It needs the extra `mcp`.

The command and its tools are public. These modules are internal.
"""
