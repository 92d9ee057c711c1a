import os
import shlex
from collections.abc import Callable
from pathlib import Path

import pytest

Program = Callable[[str], None]


@pytest.fixture(autouse=True)
def environment(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
    """Keep the user's settings and store away from pleat."""
    for name in os.environ.keys() - {"PATH", "PLEAT_PROGRAM", "PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent.parent))


@pytest.fixture
def program(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> Program:
    """Put a shell script in pleat's place. The real one is "$real"."""

    def replace(script: str) -> None:
        path = tmp_path / "program"
        path.write_text(f"#!/bin/sh\nreal={shlex.quote(os.environ['PLEAT_PROGRAM'])}\n{script}\n")
        path.chmod(0o755)
        monkeypatch.setenv("PLEAT_PROGRAM", str(path))

    return replace


@pytest.fixture
def child_id(program: Program, tmp_path: Path) -> Callable[[], int]:
    """Tell the process id of the pleat that was started last."""
    program('echo $$ >"$HOME/pid"; exec "$real" "$@"')
    return lambda: int((tmp_path / "pid").read_text())
