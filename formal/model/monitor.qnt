/// The witness monitor. It keeps no history, so its cost and its size in a
/// trace are the same at every step.
module monitor {
  import witnesses.* from "./witnesses"

  /// A cursor is how many lines of its script have matched, or DEPARTED.
  type Monitor = { labels: Set[str], cursors: List[int] }

  pure val DEPARTED = -1

  pure val FRESH: Monitor = { labels: Set(), cursors: SCRIPTS.foldl([], (cursors, _) => cursors.append(0)) }

  pure val ALL_DEPARTED: List[int] = SCRIPTS.foldl([], (cursors, _) => cursors.append(DEPARTED))

  pure def allows(expected: Expect[a], observed: a): bool =
    match expected {
      | Any => true
      | Exactly(wanted) => wanted == observed
    }

  pure def follow(script: Script, cursor: int, step: Step): int =
    if (cursor == DEPARTED) DEPARTED
    else if (cursor == script.lines.length()) cursor
    else
      val line = script.lines[cursor]
      if (and {
        script.view == step.view,
        line.input == step.input,
        line.result.allows(step.result),
        line.value.allows(step.value),
      }) cursor + 1 else DEPARTED

  pure def earn(m: Monitor, label: str): Monitor = { ...m, labels: m.labels.union(Set(label)) }

  pure def followScripts(m: Monitor, step: Step): Monitor =
    SCRIPTS.foldl({ ...m, cursors: [] }, (done, script) =>
      val cursor = script.follow(m.cursors[done.cursors.length()], step)
      val moved = { ...done, cursors: done.cursors.append(cursor) }
      if (cursor == script.lines.length()) moved.earn(script.label) else moved)

  pure def advance(m: Monitor, step: Step): Monitor =
    CUES.get(step.input.act).foldl(
      if (m.cursors == ALL_DEPARTED) m else m.followScripts(step),
      (done, c) =>
        if (not(done.labels.contains(c.label)) and c.result.allows(step.result) and c.value.allows(step.value))
          done.earn(c.label)
        else done)

  pure def reached(history: List[Step]): Monitor = history.foldl(FRESH, advance)

  /// The step that led to this state.
  var last: Step

  /// Only `record` may read it, so it cannot steer the model.
  var monitor: Monitor

  action startRecording(view: str): bool = all {
    last' = { view: view, input: on("init", 0, 0), result: "", value: 0 },
    monitor' = FRESH,
  }

  action record(step: Step): bool = all {
    last' = step,
    monitor' = advance(monitor, step),
  }
}
