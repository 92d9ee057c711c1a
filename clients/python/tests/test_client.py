import asyncio
import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import get_args

import pytest
from anthropic.types import TextBlock

from pleat_context import AsyncClient, Client, RequestError, TooLargeError
from pleat_context._client import Format

FACT = "The gasket is cracked."
HISTORY = [
    message
    for room in range(200)
    for message in (
        {"role": "user", "content": f"Check the pump in room {room}."},
        {"role": "assistant", "content": FACT if room == 42 else "It runs well."},
    )
][:-1]


def said(text: str) -> list[dict[str, str]]:
    return [{"role": "user", "content": text}]


@pytest.fixture
def client() -> Iterator[Client]:
    with Client(budget=1000, store=":memory:") as client:
        yield client


def test_what_was_folded_comes_back(client: Client) -> None:
    view = client.fold(HISTORY)
    assert view["tokens"] <= 1000 < view["history_tokens"]
    assert FACT not in json.dumps(view["messages"])

    hit = client.search("cracked gaskets", handle=view["handle"])[0]
    assert hit["index"] == 85
    assert client.expand(hit["handle"])["entries"][0]["text"] == FACT


def test_a_models_calls_are_answered(client: Client) -> None:
    assert [tool["name"] for tool in client.tools("anthropic")] == ["pleat_search", "pleat_expand"]
    view = client.fold(HISTORY)
    assert FACT in client.call(view, "pleat_search", {"query": "gasket"})["text"]
    assert FACT in client.call(view, "pleat_search", '{"query": "gasket"}')["text"]
    assert client.call(view, "pleat_search", "{")["failed"]


def test_reports_steer_later_views(client: Client) -> None:
    first = client.fold(HISTORY, budget=20_000, model="some-model")
    client.usage(first, input=first["tokens"] * 3 // 2, cache_read=None)
    second = client.fold(HISTORY, budget=20_000, model="some-model")
    assert second["tokens"] > first["tokens"] > 3000
    client.overflow(second, limit=3000)
    assert client.fold(HISTORY, budget=20_000, model="some-model")["tokens"] <= 3000


def test_a_conversation_outlasts_its_process_until_it_is_forgotten(tmp_path: Path) -> None:
    store = tmp_path / "--a störe.db"
    with Client(budget=1000, store=store) as first:
        first.append("pumps", HISTORY)
        before = first.view("pumps")
    with Client(budget=1000, store=store) as second:
        assert second.view("pumps")["messages"] == before["messages"]
        second.forget("pumps")
        assert second.search("gasket") == []


def test_messages_come_back_as_they_went(client: Client) -> None:
    odd = said("é 漢 😀 \ud83d \u2028 \x85 \r\n \x00")
    reply = {"role": "assistant", "content": [TextBlock(type="text", text="Yes.")]}
    assert client.fold([*odd, reply, *odd])["messages"] == [
        *odd,
        {"role": "assistant", "content": [{"type": "text", "text": "Yes."}]},
        *odd,
    ]


def test_refusals_are_typed_and_the_client_goes_on(client: Client) -> None:
    with pytest.raises(RequestError) as missing:
        client.expand("pleat:" + "a" * 24)
    assert missing.value.code == "not_found"

    with pytest.raises(TooLargeError) as large:
        client.fold(said("Hi"), format="anthropic", system="word " * 2000)
    assert large.value.needed and large.value.fixed
    assert large.value.needed >= large.value.fixed > 1000 == large.value.budget

    with pytest.raises(TypeError, match="a set cannot be written"):
        client.fold([{1}])
    assert client.fold(said("Hi"))["messages"] == said("Hi")


def test_threads_get_their_own_answers(client: Client) -> None:
    histories = [said(str(n)) for n in range(100)]
    with ThreadPoolExecutor(8) as threads:
        assert [view["messages"] for view in threads.map(client.fold, histories)] == histories


def test_async_calls_keep_their_order() -> None:
    async def run() -> None:
        async with AsyncClient(budget=1000, store=":memory:") as client:
            await asyncio.gather(*(client.append("c", [message]) for message in HISTORY[:21]))
            assert (await client.view("c"))["messages"] == HISTORY[:21]
            with pytest.raises(RequestError):
                await client.expand("nonsense")

    asyncio.run(run())


def test_the_answer_to_a_cancelled_call_goes_to_no_other() -> None:
    async def run() -> None:
        async with AsyncClient(budget=1000, store=":memory:") as client:
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(client.fold(HISTORY * 20), 0.001)
            assert (await client.fold(said("Hi")))["messages"] == said("Hi")

    asyncio.run(run())


def test_both_clients_have_every_operation() -> None:
    assert {name for name in dir(Client) if name[0] != "_"} == {name for name in dir(AsyncClient) if name[0] != "_"}


@pytest.mark.parametrize("format", get_args(Format))
def test_pleat_knows_each_format(client: Client, format: Format) -> None:
    assert "pleat_search" in json.dumps(client.tools(format))
