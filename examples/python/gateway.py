"""What the examples share: a session, a connection to /mcp, and held calls. Copy it into your project."""

import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

import httpx
from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client
from mcp.types import CallToolResult

EGRET_URL = os.environ["EGRET_URL"]
# Longer than an upstream's own timeout, which is 60 s by default, and any wait for a person.
TIMEOUT_SECONDS = 120


async def open_session(request: str, principal: str) -> str:
    """Tells Egret what the user asked for, and returns the token for the agent's calls."""
    async with httpx.AsyncClient() as http:
        answer = await http.post(
            f"{EGRET_URL}/v1/sessions",
            headers={"Authorization": f"Bearer {os.environ['EGRET_API_KEY']}"},
            json={"request": request, "principal": principal},
        )
    if answer.is_error:
        raise RuntimeError(f"Egret opened no session: {answer.text}")
    return answer.json()["token"]


@asynccontextmanager
async def connect(token: str) -> AsyncIterator[ClientSession]:
    async with (
        httpx.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=TIMEOUT_SECONDS) as http,
        streamable_http_client(f"{EGRET_URL}/mcp", http_client=http) as (read, write, _),
        ClientSession(read, write) as client,
    ):
        await client.initialize()
        yield client


def approval_link(result: CallToolResult) -> str | None:
    """Where a person answers this call, if it is held."""
    action = (result.meta or {}).get("egret/action", {})
    return action["approval"]["url"] if action.get("status") == "pending_approval" else None


async def until_answered(call: Callable[[], Awaitable[CallToolResult]]) -> CallToolResult:
    """Repeats a held call until it is approved, declined or expired. Egret holds each repeat for 3 s."""
    result = await call()
    if link := approval_link(result):
        print(f"Waiting for approval: {link}", flush=True)
    while approval_link(result):
        result = await call()
    return result


def text_of(result: CallToolResult) -> str:
    return "\n".join(block.text for block in result.content if block.type == "text")
