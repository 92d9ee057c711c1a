/// The cases that a run should reach, as data. The Go replay reads these same
/// values, so it keeps no copy of them.
module witnesses {
  /// `who` is a call or an instance. The planner's inputs use `arg` for a size,
  /// the kernel's for a node, and those of asides for a reply's words.
  type Input = { act: str, who: int, arg: int }

  /// An input, and the two things observed of it.
  type Step = { view: str, input: Input, result: str, value: int }

  type Expect[a] = Any | Exactly(a)

  /// A cue earns its label at any one step that matches.
  type Cue = { label: str, result: Expect[str], value: Expect[int] }

  /// A script earns its label if a history of its view opens with its lines.
  type Line = { input: Input, result: Expect[str], value: Expect[int] }
  type Script = { label: str, view: str, lines: List[Line] }

  pure def on(act: str, who: int, arg: int): Input = { act: act, who: who, arg: arg }

  pure def cue(label: str, result: str): Cue = { label: label, result: Exactly(result), value: Any }

  pure def play(act: str, who: int, arg: int): Line = { input: on(act, who, arg), result: Any, value: Any }

  pure def giving(line: Line, result: str): Line = { ...line, result: Exactly(result) }

  pure def valued(line: Line, value: int): Line = { ...line, value: Exactly(value) }

  /// By the input's act.
  pure val CUES: str -> List[Cue] = Map(
    "begin" -> [],
    "close" -> [],
    "tick" -> [],
    "forget" -> [],
    "lookup" -> [cue("memo hit", "memo"), cue("memory hit", "memory"), cue("store read", "store")],
    "demand" -> [
      { label: "flight joined", result: Any, value: Exactly(2) },
      cue("lease watched", "watching"),
      cue("back-off obeyed", "deferred"),
    ],
    "wait" -> [cue("caller waits", "blocked")],
    "claim" -> [cue("claim lost", "watching")],
    "answer" -> [cue("answer after deadline", "timed_out")],
    "reject" -> [cue("summary rejected", "rejected")],
    "fail" -> [cue("summarizer failed", "failed")],
    "publish" -> [cue("summary published", "published"), cue("lease lost", "fenced")],
    "ring" -> [
      cue("deadline passed", "timed_out"),
      cue("neighbour's summary found", "found"),
      cue("lease taken over", "claiming"),
    ],
    "invalidate" -> [cue("flight fenced", "fenced")],
    "late" -> [cue("late answer ignored", "summarize"), cue("late claim", "claim")],
    "crash" -> [{ label: "crash", result: Any, value: Any }],
    "append" -> [],
    "summarize" -> [],
    "restart" -> [],
    "view" -> [
      cue("view extended", "extended"),
      cue("refold", "refolded"),
      cue("plan waits for summaries", "waiting"),
      cue("prompt too large", "refused"),
      { label: "merge on cadence", result: Any, value: Exactly(6) },
      { label: "merge on demand", result: Any, value: Exactly(3) },
    ],
    "dieBeforeCommit" -> [cue("death before the commit", "died")],
    "dieAfterCommit" -> [cue("death after the commit", "died")],
    "send" -> [
      cue("aside put back", "put back"),
      cue("aside dropped", "dropped"),
      { label: "retry after two records", result: Exactly("resent"), value: Exactly(2) },
    ],
    "look" -> [cue("round answered", "asked"), cue("reply ended for the model", "ended")],
    "reply" -> [cue("unstored reply withheld", "failed")],
    "keep" -> [],
    "kill" -> [{ label: "death between rounds", result: Exactly("died"), value: Exactly(1) }],
  )

  pure val SCRIPTS: List[Script] = [
    {
      label: "two callers share one summary", view: "layers", lines: [
        play("begin", 0, 0),
        play("begin", 2, 0),
        play("demand", 0, 1).giving("claiming").valued(1),
        play("demand", 2, 1).giving("claiming").valued(2),
        play("claim", 0, 1).giving("summarizing"),
        play("answer", 0, 1).giving("publishing"),
        play("publish", 0, 1).giving("published"),
        play("lookup", 2, 1).giving("memo").valued(11),
      ]
    },
    {
      label: "two instances pay once", view: "layers", lines: [
        play("begin", 0, 0),
        play("begin", 1, 0),
        play("demand", 0, 1),
        play("demand", 1, 1).giving("claiming"),
        play("claim", 0, 1).giving("summarizing"),
        play("claim", 1, 1).giving("watching"),
        play("answer", 0, 1),
        play("publish", 0, 1),
        play("tick", 0, 0),
        play("ring", 1, 1).giving("found"),
        play("lookup", 1, 1).valued(11),
      ]
    },
    {
      label: "an answer from before the fence is dropped", view: "effects", lines: [
        play("begin", 0, 0),
        play("demand", 0, 1),
        play("claim", 0, 1).giving("summarizing"),
        play("invalidate", 0, 1).giving("fenced"),
        play("late", 0, 1).giving("summarize"),
        play("lookup", 0, 1).giving("store").valued(0),
      ]
    },
    {
      label: "a dead instance's node is finished by another", view: "effects", lines: [
        play("begin", 0, 0),
        play("begin", 1, 0),
        play("demand", 0, 1),
        play("claim", 0, 1),
        play("crash", 0, 1),
        play("demand", 1, 1).giving("watching"),
        play("tick", 0, 0),
        play("tick", 0, 0),
        play("tick", 0, 0),
        play("ring", 1, 1).giving("claiming"),
        play("claim", 1, 1),
        play("answer", 1, 1),
        play("publish", 1, 1).giving("published"),
      ]
    },
    {
      label: "a demanded merge ends the wait", view: "summaries", lines: [
        play("append", 0, 5),
        play("view", 0, 0).giving("waiting").valued(3),
        play("summarize", 0, 1),
        play("view", 0, 0).giving("waiting"),
        play("summarize", 0, 2),
        play("view", 0, 0).giving("refolded"),
      ]
    },
    {
      label: "a view outlives crashes and its own summary", view: "digests", lines: [
        play("append", 0, 5),
        play("dieBeforeCommit", 0, 0),
        play("dieAfterCommit", 0, 0),
        play("view", 0, 0).giving("extended"),
        play("summarize", 0, 2),
        play("restart", 0, 0),
        play("view", 0, 0).giving("extended"),
      ]
    },
    {
      label: "a retry's aside outlives the attempt that died", view: "signed", lines: [
        play("send", 0, 0),
        play("look", 0, 0).giving("asked"),
        play("kill", 0, 0).giving("died").valued(1),
        play("send", 1, 0).giving("resent").valued(1),
        play("look", 0, 0),
        play("look", 0, 0),
        play("reply", 0, 1).giving("arrived").valued(2),
        play("keep", 0, 0),
        play("kill", 0, 0),
        play("send", 0, 0).giving("put back").valued(2),
      ]
    },
  ]

  pure def inputsOf(script: Script): List[Input] = script.lines.foldl([], (inputs, line) => inputs.append(line.input))
}
