/// Pinned inputs for the planner. Each run becomes a trace that the Go code must
/// follow, and each planted fault names the run that exposes it.
module folding_histories {
  import witnesses.* from "./witnesses"
  import monitor.* from "./monitor"
  import planner.* from "./planner"
  import folding.* from "./folding"

  /// The properties that this state breaks.
  var broken: Set[str]

  pure def violations(w: World): Set[str] = Set(
    ("tilesAndFits", tilesAndFits(w)),
    ("neverWedges", neverWedges(w)),
    ("sentViewsStand", sentViewsStand(w)),
  ).filter(p => not(p._2)).map(p => p._1)

  action take(i: Input): bool =
    if (broken != Set()) all { world' = world, record(last), broken' = broken }
    else all { world.allowed(i), perform(i), broken' = violations(world.apply(i)) }

  /// It stands still at a broken property, and there the sampler's invariant must fail too.
  run history(view: str, inputs: List[Input]): bool =
    all { if (view == "digests") digests else summaries, broken' = Set() }
      .then(inputs.length().reps(k => take(inputs[k])))
      .expect(safe == (broken == Set()))

  pure def grow(messages: int): Input = on("append", 0, messages)

  /// Three chunks have their summaries and still do not fit: only a short merge helps.
  run tightBudgetTest = history("summaries", inputsOf(SCRIPTS[4]))

  run crashesTest = history("digests", inputsOf(SCRIPTS[5]))

  run cadenceTest = history("summaries", [
    grow(9), VIEW, on("summarize", 0, 2), VIEW, grow(1), VIEW, SUMMARIZE_ALL, VIEW, grow(1), VIEW,
  ])

  run lostQueueTest = history("summaries", [
    grow(5), VIEW, on("restart", 0, 0), SUMMARIZE_ALL, VIEW, grow(1), VIEW, SUMMARIZE_ALL, VIEW,
  ])

  run deadSummarizerTest = history("digests", [
    grow(4), VIEW, grow(1), VIEW, grow(3), VIEW, grow(1), VIEW, grow(7), VIEW,
  ])

  run promptTooLargeTest = history("digests", [grow(5), on("view", 0, BUDGET + 1), VIEW, on("view", 0, BUDGET + 1), VIEW])
}
