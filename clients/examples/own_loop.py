"""An agent that makes its own requests, with no proxy. Usage: python own_loop.py UPSTREAM MODEL"""

import sys

from anthropic import Anthropic

from inspection import history
from pleat_context import Client

upstream, model = sys.argv[1:]
provider = Anthropic(base_url=upstream)
with Client(budget=8000, model=model, store=":memory:") as pleat:
    tools = pleat.tools("anthropic")
    pleat.append("pumps", history)
    while True:
        view = pleat.view("pumps", format="anthropic", tools=tools)
        reply = provider.messages.create(model=model, max_tokens=1000, tools=tools, messages=view["messages"])
        cached = (reply.usage.cache_read_input_tokens or 0) + (reply.usage.cache_creation_input_tokens or 0)
        pleat.usage(view, input=reply.usage.input_tokens + cached)
        pleat.append("pumps", [{"role": "assistant", "content": reply.content}])
        results = [
            {"type": "tool_result", "tool_use_id": call.id, "content": pleat.call(view, call.name, call.input)["text"]}
            for call in reply.content
            if call.type == "tool_use"
        ]
        if not results:
            break
        pleat.append("pumps", [{"role": "user", "content": results}])
    print("".join(block.text for block in reply.content if block.type == "text"))
