import os
from collections.abc import Sequence
from typing import Self

from ._child import Child, flags


class Proxy:
    """A private `pleat proxy` on a free loopback port. It runs until it is closed or this process ends.

    `upstream` is the provider's base URL. The other arguments are the command's flags, and `args` holds any more.
    """

    def __init__(
        self,
        upstream: str,
        *,
        budget: int | None = None,
        summarizer_model: str | None = None,
        store: str | os.PathLike[str] | None = None,
        args: Sequence[str] = (),
    ) -> None:
        private = flags(listen="127.0.0.1:0", drain="5s", log_level="warn")
        chosen = flags(upstream=upstream, budget=budget, summarizer_model=summarizer_model, store=store)
        self._child = Child(["proxy", "--child", *private, *chosen, *args])
        self._url = self._child.exchange().decode().strip()

    @property
    def url(self) -> str:
        """The base URL for any SDK. Reading it raises a ProcessError once the proxy has ended."""
        self._child.check()
        return self._url

    def close(self) -> None:
        """Stop the proxy, giving requests in flight five seconds. Raises a ProcessError if it had died."""
        self._child.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
