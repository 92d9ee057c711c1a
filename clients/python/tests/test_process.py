import asyncio
import os
import signal
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path

import pytest
from conftest import Program

from pleat_context import AsyncClient, Client, ProcessError, Proxy

# Nothing is ever sent to it.
UPSTREAM = "http://127.0.0.1:1"


def serves(url: str) -> bool:
    try:
        urllib.request.urlopen(url + "/pleat/health").close()
    except OSError:
        return False
    return True


def eventually(holds: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_proxies_serve_until_they_are_closed() -> None:
    with Proxy(UPSTREAM) as first, Proxy(UPSTREAM) as second:
        urls = {first.url, second.url}
        assert len(urls) == 2 and all(map(serves, urls))
    assert not any(map(serves, urls))
    with pytest.raises(ProcessError, match="was closed"):
        serves(first.url)


def test_a_proxy_survives_ctrl_c_but_not_its_parent() -> None:
    script = f"""
import gc, os, signal, pleat_context
signal.signal(signal.SIGINT, lambda *_: os.write(1, b"interrupted\\n"))
url = pleat_context.Proxy({UPSTREAM!r}).url
gc.collect()
print(url, flush=True)
input()
"""
    pipe = subprocess.PIPE
    command = [sys.executable, "-c", script]
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, start_new_session=True) as parent:
        assert parent.stdout
        url = parent.stdout.readline().strip()
        os.killpg(parent.pid, signal.SIGINT)
        assert parent.stdout.readline() == "interrupted\n"
        assert serves(url)
        parent.kill()
    eventually(lambda: not serves(url))


def test_a_program_that_forgets_to_close_still_ends() -> None:
    script = f"import pleat_context as p; proxy = p.Proxy({UPSTREAM!r}); p.Client().tools('chat')"
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120)
    assert (run.returncode, run.stderr) == (0, b"")


def test_a_bad_flag_is_named() -> None:
    with pytest.raises(ProcessError, match="--no-such-flag") as proxy:
        Proxy(UPSTREAM, args=["--no-such-flag"])
    assert proxy.value.status == 2
    with pytest.raises(ProcessError, match="--no-such-flag"), Client(args=["--no-such-flag"]) as client:
        client.tools("chat")


def test_a_missing_program_is_named(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
    monkeypatch.setenv("PLEAT_PROGRAM", str(tmp_path / "absent"))
    with pytest.raises(ProcessError, match=r"cannot run .*absent") as error:
        Client()
    assert error.value.status is None


def test_a_proxy_that_died_is_reported(child_id: Callable[[], int], caplog: pytest.LogCaptureFixture) -> None:
    proxy = Proxy(UPSTREAM)
    os.kill(child_id(), signal.SIGKILL)
    eventually(lambda: "ended with status -9" in caplog.text)
    with pytest.raises(ProcessError):
        proxy.close()


def test_every_call_after_a_death_fails(child_id: Callable[[], int]) -> None:
    with Client() as client:
        client.tools("chat")
        os.kill(child_id(), signal.SIGKILL)
        for _ in range(2):
            with pytest.raises(ProcessError) as error:
                client.tools("chat")
            assert error.value.status == -signal.SIGKILL


@pytest.mark.parametrize("before", ["true", "head -n 1 >/dev/null", "head -n 1 >/dev/null; printf '{\"res'"])
def test_a_death_in_mid_call_is_reported(program: Program, before: str) -> None:
    program(f"{before}; echo out of luck >&2; exit 3")
    more_than_a_pipe_holds = [{"role": "user", "content": "x" * 2**20}]

    async def fold() -> None:
        async with AsyncClient() as client:
            await client.fold(more_than_a_pipe_holds)

    with pytest.raises(ProcessError, match="status 3\nout of luck"):
        asyncio.run(fold())
