"""Usage: python anthropic_sdk.py UPSTREAM MODEL"""

import sys

from anthropic import Anthropic

from inspection import history
from pleat_context import Proxy

upstream, model = sys.argv[1:]
with Proxy(upstream, budget=8000) as proxy:
    client = Anthropic(base_url=proxy.url)
    with client.messages.stream(model=model, max_tokens=1000, messages=history) as reply:
        print(reply.get_final_text())
