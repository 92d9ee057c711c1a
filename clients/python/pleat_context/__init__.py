"""Keep an LLM agent's conversation inside its context window.

`Proxy` puts any SDK behind pleat. `Client` and `AsyncClient` are for an agent that makes its own requests.
"""

from ._async_client import AsyncClient
from ._client import Client
from ._errors import PleatError, ProcessError, RequestError, TooLargeError
from ._proxy import Proxy
from ._results import Hit, Page, ToolResult, View

__all__ = [
    "AsyncClient",
    "Client",
    "Hit",
    "Page",
    "PleatError",
    "ProcessError",
    "Proxy",
    "RequestError",
    "TooLargeError",
    "ToolResult",
    "View",
]
