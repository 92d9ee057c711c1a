"""Usage: python openai_sdk.py UPSTREAM MODEL"""

import sys

from openai import OpenAI

from inspection import history
from pleat_context import Proxy

upstream, model = sys.argv[1:]
with Proxy(upstream, budget=8000) as proxy:
    client = OpenAI(base_url=proxy.url)
    print(client.responses.create(model=model, input=history, store=False).output_text)
