"""The tools of ../nested.mjs, on stdio. Usage: python nested.py fastmcp|sdk"""

import sys

from pydantic import BaseModel
from pydantic_core import to_json

if sys.argv[1] == "sdk":
    from mcp.server.fastmcp import FastMCP
else:
    from fastmcp import FastMCP

server = FastMCP("nested")
calls = []


class Event(BaseModel):
    calendarId: str = "personal"
    title: str


class Filter(BaseModel):
    tenant: str


def record(arguments):
    calls.append(arguments)
    return "done"


@server.tool()
def open_pull(base: str, head: str) -> str:
    return record(locals())


@server.tool()
def add_events(events: list[Event], reminder: Event | None = None) -> str:
    return record(locals())


@server.tool()
def find(filter: Filter, sort: Filter | None = None) -> str:
    return record(locals())


@server.tool()
def send(to: list[str], cc: list[str] | None = None) -> str:
    return record(locals())


@server.tool()
def refund(amount: int, currency: str | None = None) -> str:
    return record(locals())


@server.tool()
def received() -> str:
    return to_json(calls).decode()


server.run()
