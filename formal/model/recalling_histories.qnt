/// Pinned inputs for asides. Each run becomes a trace that the Go code must
/// follow, and each planted fault names the run that exposes it.
module recalling_histories {
  import witnesses.* from "./witnesses"
  import monitor.* from "./monitor"
  import asides.* from "./asides"
  import recalling.* from "./recalling"

  /// The properties that this state breaks.
  var broken: Set[str]

  pure def violations(w: World): Set[str] = Set(
    ("ownAsidesOnly", ownAsidesOnly(w)),
    ("thinkingHasItsAside", thinkingHasItsAside(w)),
    ("asidesReturn", asidesReturn(w)),
    ("roundsEnd", roundsEnd(w)),
  ).filter(p => not(p._2)).map(p => p._1)

  action take(i: Input): bool =
    if (broken != Set()) all { world' = world, record(last), broken' = broken }
    else all { world.allowed(i), perform(i), broken' = violations(world.apply(i)) }

  /// It stands still at a broken property, and there the sampler's invariant must fail too.
  run history(view: str, inputs: List[Input]): bool =
    all { if (view == "signed") signed else unsigned, broken' = Set() }
      .then(inputs.length().reps(k => take(inputs[k])))
      .expect(safe == (broken == Set()))

  run killedBetweenRoundsTest = history("signed", inputsOf(SCRIPTS[6]))

  /// The first reply is lost, and the retry draws the same words after other rounds.
  run sameWordsTest = history("unsigned", [SEND, LOOK, REPLY, SEND, LOOK, LOOK, REPLY, KEEP, SEND])

  run plainRetryTest = history("unsigned", [SEND, LOOK, REPLY, SEND, REPLY, KEEP, SEND])

  run endlessLookTest = history("signed", [SEND, LOOK, LOOK, LOOK, LOOK, KEEP, SEND])

  run endUnstoredTest = history("signed", [SEND, LOOK, REPLY_UNSTORED, KEEP, SEND])

  run nothingStoredTest = history("signed", [SEND, LOOK_UNSTORED, REPLY_UNSTORED, SEND, REPLY, KEEP, SEND])
}
