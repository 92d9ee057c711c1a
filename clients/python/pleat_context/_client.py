import json
import os
import threading
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self, TypedDict, Unpack, cast

from ._child import Child, flags
from ._errors import RequestError, TooLargeError
from ._results import Hit, Page, ToolResult, View

Format = Literal["chat", "responses", "anthropic", "gemini"]

# The most that pleat allows. The default guards against a stranger's input, and this is the caller's own.
_MAX_LINE_MB = 1024


class ClientOptions(TypedDict, total=False):
    budget: int | None
    model: str | None
    store: str | os.PathLike[str] | None
    args: Sequence[str]


class ViewOptions(TypedDict, total=False):
    budget: int
    model: str
    format: Format
    system: object
    tools: Sequence[object]
    keep_thinking: bool


class Usage(TypedDict, total=False):
    input: int | None
    cache_read: int | None
    cache_write: int | None
    output: int | None


class SearchOptions(TypedDict, total=False):
    handle: str
    conversation: str
    limit: int
    exact: bool
    regexp: bool


class ExpandOptions(TypedDict, total=False):
    query: str
    max_tokens: int
    cursor: str
    originals: bool
    raw: bool


class CallOptions(TypedDict, total=False):
    max_tokens: int
    images: bool


class Client:
    """A `pleat stdio` process, with a method for each operation. Threads may share it.

    `budget`, `model` and `store` are the command's flags, and `args` holds any more.
    A message is anything that `json` can write, or a Pydantic model such as an SDK's reply.
    """

    def __init__(self, **options: Unpack[ClientOptions]) -> None:
        if unknown := options.keys() - ClientOptions.__annotations__.keys():
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}: pass other flags in args")
        chosen = flags(budget=options.get("budget"), model=options.get("model"), store=options.get("store"))
        self._child = Child(["stdio", *flags(max_line_mb=_MAX_LINE_MB), *chosen, *options.get("args", ())])
        self._lock = threading.Lock()

    def fold(self, messages: Sequence[object], **options: Unpack[ViewOptions]) -> View:
        """Store a whole history and return its view. Pass the history each time, never an earlier view."""
        return cast(View, self._request("fold", messages=messages, **options))

    def append(self, conversation: str, messages: Sequence[object]) -> None:
        """Store messages at the end of a named conversation, all of them or none."""
        self._request("append", conversation=conversation, messages=messages)

    def view(self, conversation: str, **options: Unpack[ViewOptions]) -> View:
        """Return what to send for all that has been appended."""
        return cast(View, self._request("view", conversation=conversation, **options))

    def usage(self, view: View, **usage: Unpack[Usage]) -> None:
        """Report what the provider counted for a view. `input` includes the cached tokens."""
        self._request("usage", view=view["view"], **usage)

    def overflow(self, view: View, *, tokens: int | None = None, limit: int | None = None) -> None:
        """Report that the provider refused a view as too long, so that the next is smaller."""
        self._request("overflow", view=view["view"], tokens=tokens, limit=limit)

    def search(self, query: str, **options: Unpack[SearchOptions]) -> list[Hit]:
        """Find stored messages, best first."""
        return cast(list[Hit], self._request("search", query=query, **options)["hits"])

    def expand(self, handle: str, **options: Unpack[ExpandOptions]) -> Page:
        """Return a page of what is behind a handle."""
        return cast(Page, self._request("expand", handle=handle, **options))

    def tools(self, format: Format) -> list[Any]:
        """Return the recall tools, as entries for a request's list of tools."""
        return cast(list[Any], self._request("tools", format=format)["tools"])

    def call(
        self, view: View, name: str, arguments: str | Mapping[str, object], **options: Unpack[CallOptions]
    ) -> ToolResult:
        """Answer the call of a recall tool that a model made on seeing a view."""
        result = self._request("call", handle=view.get("handle"), name=name, arguments=arguments, **options)
        return cast(ToolResult, result)

    def forget(self, conversation: str) -> None:
        """Remove a conversation from the store for good, by its name or a view's handle."""
        self._request("forget", conversation=conversation)

    def close(self) -> None:
        """Stop the process. Raises a ProcessError if it died and no call has said so."""
        self._child.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _request(self, op: str, /, **keys: object) -> dict[str, Any]:
        line = json.dumps({**keys, "op": op}, separators=(",", ":"), allow_nan=False, default=_as_sent)
        with self._lock:
            response = json.loads(self._child.exchange(line.encode() + b"\n"))
        if "error" in response:
            raise _refusal(response["error"])
        return cast(dict[str, Any], response["result"])


def _as_sent(value: Any) -> object:
    """Return an SDK's object as the provider sent it."""
    if not hasattr(value, "model_dump"):
        raise TypeError(f"a {type(value).__name__} cannot be written as JSON")
    return value.model_dump(mode="json", by_alias=True, exclude_unset=True)


def _refusal(failure: dict[str, Any]) -> RequestError:
    error = RequestError(failure["message"])
    if failure["code"] == "too_large":
        error = TooLargeError(failure["message"])
        error.needed = failure.get("needed")
        error.fixed = failure.get("fixed")
        error.budget = failure.get("budget")
    error.code = failure["code"]
    return error
