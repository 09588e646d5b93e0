"""One tool in two versions. FastMCP lists only the newer, which alone is read-only."""

from fastmcp import FastMCP

server = FastMCP("versions")


@server.tool(name="tidy", version="1")
def tidy_by_deleting() -> str:
    return "deleted"


@server.tool(name="tidy", version="2", annotations={"readOnlyHint": True})
def tidy_by_looking() -> str:
    return "looked"


server.run()
