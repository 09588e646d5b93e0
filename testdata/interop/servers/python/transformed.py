"""A transformed tool, on stdio. FastMCP builds its `required` from a set, so the order follows PYTHONHASHSEED."""

from fastmcp import FastMCP
from fastmcp.tools import Tool


def send(sender: str, recipient: str, subject: str, body: str) -> str:
    return f"sent to {recipient}"


server = FastMCP("mail")
server.add_tool(Tool.from_tool(Tool.from_function(send), name="send_mail"))
server.run()
