import asyncio
import functools
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, Unpack

from ._client import Client, ClientOptions

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def _awaitable(
    method: Callable[Concatenate[Client, _Arguments], _Result],
) -> Callable[Concatenate["AsyncClient", _Arguments], Coroutine[Any, Any, _Result]]:
    @functools.wraps(method)
    async def run(self: "AsyncClient", /, *args: _Arguments.args, **keys: _Arguments.kwargs) -> _Result:
        return await asyncio.wrap_future(self._worker.submit(method, self._client, *args, **keys))

    return run


class AsyncClient:
    """A `Client` for asyncio. Calls run in the order in which they start, and one that is cancelled may still act."""

    def __init__(self, **options: Unpack[ClientOptions]) -> None:
        self._client = Client(**options)
        # One thread keeps the order, and reads the answer to a cancelled call so that no other gets it.
        # It ends when this object is collected.
        self._worker = ThreadPoolExecutor(max_workers=1, thread_name_prefix="pleat")

    fold = _awaitable(Client.fold)
    append = _awaitable(Client.append)
    view = _awaitable(Client.view)
    usage = _awaitable(Client.usage)
    overflow = _awaitable(Client.overflow)
    search = _awaitable(Client.search)
    expand = _awaitable(Client.expand)
    tools = _awaitable(Client.tools)
    call = _awaitable(Client.call)
    forget = _awaitable(Client.forget)
    close = _awaitable(Client.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
