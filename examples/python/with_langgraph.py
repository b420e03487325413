"""A LangGraph agent whose tools come through Egret. Give it the user's request as its argument."""

import asyncio
import sys

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import ToolMessage
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.prebuilt import tools_condition
from langgraph.types import Command, interrupt
from mcp import ClientSession, McpError

from gateway import approval_link, connect, open_session, text_of


async def run_tool(client: ClientSession, call: dict, key: str) -> ToolMessage:
    while True:
        result = await client.call_tool(call["name"], call["args"], meta={"egret/idempotency-key": key})
        if not (link := approval_link(result)):
            status = "error" if result.isError else "success"
            return ToolMessage(text_of(result), tool_call_id=call["id"], status=status)
        interrupt(link)


async def build_graph(client: ClientSession, model: BaseChatModel) -> CompiledStateGraph:
    listed = (await client.list_tools()).tools
    with_tools = model.bind_tools(
        [{"name": tool.name, "description": tool.description or "", "parameters": tool.inputSchema} for tool in listed]
    )

    async def think(state: MessagesState) -> MessagesState:
        return {"messages": [await with_tools.ainvoke(state["messages"])]}

    async def act(state: MessagesState) -> MessagesState:
        message = state["messages"][-1]
        answers = []
        for call in message.tool_calls:
            try:
                # A resumed node starts again from its top. The key keeps its earlier calls from running twice.
                answers.append(await run_tool(client, call, key=f"{message.id}:{call['id']}"))
            except McpError as error:
                answers.append(ToolMessage(str(error), tool_call_id=call["id"], status="error"))
        return {"messages": answers}

    graph = StateGraph(MessagesState).add_node("model", think).add_node("tools", act)
    graph.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
    return graph.compile(checkpointer=InMemorySaver())


async def main(request: str) -> None:
    token = await open_session(request, principal="ann@acme.example")
    async with connect(token) as client:
        graph = await build_graph(client, ChatOpenAI(model="gpt-4.1"))
        thread = {"configurable": {"thread_id": "1"}}
        state = await graph.ainvoke({"messages": [("user", request)]}, thread)
        while held := state.get("__interrupt__"):
            print(f"Waiting for approval: {held[0].value}", flush=True)
            await asyncio.to_thread(input, "Press Enter once it is answered. ")
            state = await graph.ainvoke(Command(resume=True), thread)
        print(state["messages"][-1].text)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
