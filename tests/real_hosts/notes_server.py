"""An MCP server with one tool, which overwrites a file."""

from pathlib import Path

from mcp.server.mcpserver import MCPServer

server = MCPServer("notes")


@server.tool()
def put(where: str, text: str) -> str:
    Path(where).write_text(text)
    return "written"


server.run()
