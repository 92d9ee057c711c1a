/// The planner as a state machine, under two views: `digests`, as pleat ships,
/// and `summaries`, with digests off.
module folding {
  import witnesses.* from "./witnesses"
  import monitor.* from "./monitor"
  import planner.* from "./planner"

  var world: World

  action digests = all { world' = genesis(true), startRecording("digests") }
  action summaries = all { world' = genesis(false), startRecording("summaries") }

  action perform(i: Input): bool =
    val after = world.apply(i)
    all {
      world' = after,
      record({ view: last.view, input: i, result: after.outcome.result, value: after.outcome.widest }),
    }

  val safe = and { tilesAndFits(world), neverWedges(world), sentViewsStand(world) }

  pure val VIEW = on("view", 0, 0)
  pure val APPEND = on("append", 0, 1)
  pure val SUMMARIZE_ALL = on("summarize", 0, MESSAGES_MAX)

  /// A repeated input is a likelier one.
  pure val MENU = [
    APPEND, APPEND, APPEND, on("append", 0, 2), on("append", 0, 4),
    VIEW, VIEW, VIEW, VIEW, VIEW, VIEW, on("view", 0, BUDGET + 1),
    on("summarize", 0, 1), on("summarize", 0, 2), SUMMARIZE_ALL,
    on("restart", 0, 0), on("dieBeforeCommit", 0, 0), on("dieAfterCommit", 0, 0),
  ]

  action draw = {
    nondet k = MENU.indices().oneOf()
    perform(if (world.allowed(MENU[k])) MENU[k] else SUMMARIZE_ALL)
  }

  action digestsStep = draw
  action summariesStep = draw
}
