"""Usage: python langchain_agent.py UPSTREAM MODEL"""

import sys

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI

from inspection import history
from pleat_context import Proxy


def pressure(room: int) -> str:
    """Read a pump's gauge."""
    return "2 bar"


upstream, model = sys.argv[1:]
with Proxy(upstream, budget=8000) as proxy:
    agent = create_agent(ChatOpenAI(model=model, base_url=proxy.url), tools=[pressure])
    print(agent.invoke({"messages": history})["messages"][-1].text)
