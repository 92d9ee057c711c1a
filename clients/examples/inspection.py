"""A conversation of some 20,000 tokens, whose last question is about one early reply."""

from typing import Any

history: list[Any] = []
for room in range(500):
    remark = "the keeper painted its valve vermilion last year" if room == 42 else "it needs no work this year"
    history.append({"role": "user", "content": f"Check the pump in room {room}."})
    history.append({"role": "assistant", "content": f"I have looked at it. It runs well, and {remark}. Next?"})
history.append({"role": "user", "content": "How was the valve painted by the keeper?"})
