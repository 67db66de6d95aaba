"""Front ends for other programs: the MCP server and the `llm` plugin."""
