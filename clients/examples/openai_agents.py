"""Usage: python openai_agents.py UPSTREAM MODEL"""

import sys

from agents import Agent, ModelSettings, OpenAIProvider, RunConfig, Runner, function_tool

from inspection import history
from pleat_context import Proxy


@function_tool
def pressure(room: int) -> str:
    """Read a pump's gauge."""
    return "2 bar"


upstream, model = sys.argv[1:]
with Proxy(upstream, budget=8000) as proxy:
    agent = Agent(name="Inspector", model=model, tools=[pressure], model_settings=ModelSettings(store=False))
    config = RunConfig(model_provider=OpenAIProvider(base_url=proxy.url), tracing_disabled=True)
    print(Runner.run_sync(agent, history, run_config=config).final_output)
