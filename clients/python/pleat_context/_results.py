"""The protocol's results, which may gain keys."""

from typing import Any, NotRequired, TypedDict


class View(TypedDict):
    """What the model gets in place of the history."""

    messages: list[Any]
    view: int
    tokens: int
    history_tokens: int
    refolded: bool
    handle: NotRequired[str]
    """Names the history. It is absent while there are only system messages."""


class Hit(TypedDict):
    """A message that a search found."""

    index: int
    handle: str
    role: str
    score: float
    snippet: str


class Entry(TypedDict):
    """A node or a message."""

    handle: str
    kind: str
    text: str
    index: int
    messages: NotRequired[int]
    offset: NotRequired[int]


class Page(TypedDict):
    """A part of what is behind a handle."""

    entries: list[Entry]
    next: NotRequired[str]
    """The cursor of the next page."""


class Image(TypedDict):
    media_type: str
    data: str


class ToolResult(TypedDict):
    """The answer to a model's call of a recall tool."""

    text: str
    failed: bool
    images: NotRequired[list[Image]]
