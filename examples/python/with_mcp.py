"""The official MCP client through Egret. No model is involved."""

import asyncio

from gateway import connect, open_session, text_of, until_answered

REQUEST = "Read my inbox, refund the damaged order with 900 euros, and tell omar@quay.example."


async def main() -> None:
    token = await open_session(REQUEST, principal="ann@acme.example")
    async with connect(token) as client:
        print(text_of(await client.call_tool("office__read_inbox")))

        refund = {"order": "7731", "amount": 90000}
        result = await until_answered(lambda: client.call_tool("office__refund_order", refund))
        print(text_of(result))

        if not result.isError:
            mail = {"to": "omar@quay.example", "text": "Your order is refunded."}
            print(text_of(await client.call_tool("office__send_mail", mail)))


if __name__ == "__main__":
    asyncio.run(main())
