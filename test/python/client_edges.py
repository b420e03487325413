"""What the official client makes of the gateway away from the usual path. Prints each result, as JSON."""

import asyncio
import json

import httpx
from mcp import McpError

from gateway import EGRET_URL, connect, open_session, text_of


async def error_of(call) -> dict:
    try:
        return {"result": text_of(await call)}
    except McpError as error:
        return {"code": error.error.code, "cause": (error.error.data or {}).get("code")}


async def main() -> None:
    token = await open_session("Refund orders 1 and 2.", principal="ann")
    seen = {}
    async with connect(token) as client:

        def refund(order: str, amount, key: str | None = None):
            meta = key and {"egret/idempotency-key": key}
            return client.call_tool("office__refund_order", {"order": order, "amount": amount}, meta=meta)

        await client.send_ping()
        seen["tools"] = sorted(tool.name for tool in (await client.list_tools()).tools)
        seen["structured"] = (await refund("1", 5, "k")).structuredContent
        seen["repeated"] = await error_of(refund("1", 5, "k"))
        seen["reused_key"] = await error_of(refund("2", 5, "k"))
        seen["misfit"] = await error_of(refund("2", "five"))
        seen["unknown"] = await error_of(client.call_tool("office__nothing"))
        seen["too_large"] = await error_of(refund("2" * 2**20, 5))

        async with httpx.AsyncClient(headers={"Authorization": f"Bearer {token}"}) as http:
            session = (await http.get(f"{EGRET_URL}/v1/whoami")).json()["session"]
            (await http.post(f"{EGRET_URL}/v1/sessions/{session}/close")).raise_for_status()
        seen["closed"] = await error_of(refund("2", 5))
    print(json.dumps(seen))


asyncio.run(main())
