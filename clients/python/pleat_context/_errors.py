class PleatError(Exception):
    """The base of this package's errors."""


class ProcessError(PleatError):
    """The pleat process could not start, has died, or was closed."""

    status: int | None = None
    """Its exit status, or minus the signal that ended it. None if it never ran."""


class RequestError(PleatError):
    """pleat refused one request. The client goes on working."""

    code: str
    """One of the protocol's fixed codes, such as "invalid_request" or "not_found"."""


class TooLargeError(RequestError):
    """What cannot be folded is over the budget. Under the tiered strategy the numbers are None."""

    needed: int | None = None
    """The size of the smallest possible request."""
    fixed: int | None = None
    """The part of that which the system prompt and the tools take."""
    budget: int | None = None
