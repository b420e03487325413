"""An agent of the OpenAI Agents SDK, whose tools come through Egret. Give it the user's request as its argument."""

import asyncio
import sys
from functools import partial

from agents import Agent, Runner
from agents.mcp import MCPServerStreamableHttp

from gateway import EGRET_URL, TIMEOUT_SECONDS, open_session, until_answered


class EgretServer(MCPServerStreamableHttp):
    """Waits out a held call, so that the model sees only how it ended."""

    async def call_tool(self, *args, **kwargs):
        return await until_answered(partial(super().call_tool, *args, **kwargs))


async def main(request: str) -> None:
    token = await open_session(request, principal="ann@acme.example")
    params = {"url": f"{EGRET_URL}/mcp", "headers": {"Authorization": f"Bearer {token}"}}
    async with EgretServer(params, client_session_timeout_seconds=TIMEOUT_SECONDS) as egret:
        agent = Agent(name="assistant", mcp_servers=[egret])
        print((await Runner.run(agent, request)).final_output)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
