import contextlib
import logging
import os
import subprocess
import threading
from collections import deque
from collections.abc import Sequence
from typing import IO, cast

from ._errors import ProcessError
from ._program import find_program

_STOP_SECONDS = 10
_KEPT_LOG_LINES = 20

_log = logging.getLogger("pleat_context")


def flags(**values: str | int | os.PathLike[str] | None) -> list[str]:
    """Spell the values that are set as flags. With "=", none can pass for a flag itself."""
    return [f"--{name.replace('_', '-')}={value}" for name, value in values.items() if value is not None]


class Child:
    """A pleat process that ends when its input does, and so however this process ends."""

    def __init__(self, args: Sequence[str]) -> None:
        program = find_program()
        pipe = subprocess.PIPE
        try:
            # Ctrl-C is for this process, which may well survive it, so the child leaves its group.
            self._process = subprocess.Popen(
                [program, *args],
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        except OSError as error:
            raise ProcessError(
                f"cannot run {program}: {error.strerror}. "
                "Install the wheel for this platform, put pleat on the path, or set PLEAT_PROGRAM"
            ) from error
        self._input = cast(IO[bytes], self._process.stdin)
        self._output = cast(IO[bytes], self._process.stdout)
        self._closed = False
        self._reported = False
        self._last_lines: deque[str] = deque(maxlen=_KEPT_LOG_LINES)
        # The thread also keeps the pipes open for a caller who holds on to nothing but a URL.
        self._logger = threading.Thread(target=self._pass_on_log, name="pleat log", daemon=True)
        self._logger.start()

    def _pass_on_log(self) -> None:
        with cast(IO[bytes], self._process.stderr) as log:
            for line in log:
                text = line.decode(errors="replace").rstrip()
                self._last_lines.append(text)
                _log.warning("%s", text)
        status = self._process.wait()
        if not self._closed:
            _log.error("pleat ended with status %d", status)

    def exchange(self, request: bytes = b"") -> bytes:
        """Write a request, and return the next line of output."""
        self.check()
        try:
            self._input.write(request)
            self._input.flush()
            line = self._output.readline()
        except (OSError, ValueError):  # The second is for a pipe that another thread has closed.
            line = b""
        except BaseException:
            # After an interrupt, the next request would be joined to this one or get its answer.
            self._reported = True
            self._process.kill()
            self.close()
            raise
        if not line.endswith(b"\n"):
            self._stop()
            raise self._failure()
        return line

    def check(self) -> None:
        """Raise a ProcessError unless the process is running."""
        if self._closed or self._process.poll() is not None:
            self._stop()
            raise self._failure()

    def close(self) -> None:
        """Stop the process, and raise a ProcessError if it failed and no call has said so."""
        self._closed = True
        self._stop()
        if self._process.returncode != 0 and not self._reported:
            raise self._failure()

    def _stop(self) -> None:
        with contextlib.suppress(OSError):
            self._input.close()
        try:
            self._process.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self._logger.join(_STOP_SECONDS)
        self._output.close()

    def _failure(self) -> ProcessError:
        self._reported = True
        status = self._process.returncode
        summary = f"pleat {'was closed and ' if self._closed else ''}ended with status {status}"
        error = ProcessError("\n".join([summary, *self._last_lines]))
        error.status = status
        return error
