/// Pinned inputs for the kernel. Each run becomes a trace that the Go code must
/// follow, and each planted fault names the run that exposes it.
module production_histories {
  import witnesses.* from "./witnesses"
  import monitor.* from "./monitor"
  import kernel.* from "./kernel"
  import production.* from "./production"

  /// The properties that this state breaks.
  var broken: Set[str]

  pure def violations(w: World): Set[str] = Set(
    ("singleFlight", singleFlight(w)),
    ("soundPublications", soundPublications(w)),
    ("callersFinish", callersFinish(w)),
    ("noOrphanFlight", noOrphanFlight(w)),
    ("closedCallsForget", closedCallsForget(w)),
  ).filter(p => not(p._2)).map(p => p._1)

  action take(i: Input): bool =
    if (broken != Set()) all { world' = world, record(last), broken' = broken }
    else all { world.allowed(i), perform(i), broken' = violations(world.apply(i)) }

  /// It stands still at a broken property, and there the sampler's invariant must fail too.
  run history(view: str, inputs: List[Input]): bool =
    all { if (view == "layers") layers else effects, broken' = Set() }
      .then(inputs.length().reps(k => take(inputs[k])))
      .expect(safe == (broken == Set()))

  run scripted(k: int): bool = history(SCRIPTS[k].view, inputsOf(SCRIPTS[k]))

  pure val TICK = on("tick", 0, 0)
  pure val BEGIN = [on("begin", 0, 0), on("begin", 1, 0)]
  /// Instance 0 has the lease on node 1, and its summarizer is at work.
  pure val ASKED = BEGIN.concat([on("demand", 0, 1), on("claim", 0, 1)])
  pure val PUBLISHED = ASKED.concat([on("answer", 0, 1), on("publish", 0, 1)])

  run sharedFlightTest = scripted(0)
  run fleetPaysOnceTest = scripted(1)
  run fencedAnswerTest = scripted(2)
  run takeoverTest = scripted(3)

  run threeLayersTest = history("layers", PUBLISHED.concat([
    on("lookup", 1, 1), on("lookup", 1, 1), on("close", 1, 0), on("begin", 1, 0), on("lookup", 1, 1),
    on("begin", 2, 0), on("demand", 2, 1),
  ]))

  run memoHoldsUntilWaitTest = history("layers", ASKED.concat([
    on("lookup", 1, 1), on("wait", 0, 0), on("answer", 0, 1), on("publish", 0, 1),
    on("lookup", 1, 1), on("wait", 1, 0), on("lookup", 1, 1),
  ]))

  run demandOutlivesCallTest = history("layers", ASKED.concat([
    on("lookup", 0, 2), on("close", 0, 0), on("answer", 0, 1), on("publish", 0, 1), on("begin", 0, 0), on("lookup", 0, 1),
  ]))

  run answerBeatsAlarmTest = history("effects", ASKED.concat([TICK, TICK, on("answer", 0, 1)]))

  run deadlineTest = history("effects", ASKED.concat([
    TICK, TICK, on("ring", 0, 1), on("demand", 1, 1), TICK, on("demand", 0, 1), on("claim", 0, 1),
    on("late", 0, 1), on("answer", 0, 1), on("publish", 0, 1),
  ]))

  run backOffTest = history("effects", ASKED.concat([
    on("reject", 0, 1), on("lookup", 1, 1), on("demand", 1, 1), TICK, on("demand", 1, 1), on("claim", 1, 1),
    on("demand", 0, 1), on("fail", 1, 1), TICK, on("ring", 0, 1), TICK, on("demand", 0, 1),
  ]))

  run leaseRunsOutTest = history("effects", ASKED.concat([
    on("answer", 0, 1), TICK, TICK, TICK, on("demand", 1, 1), on("claim", 1, 1), on("publish", 0, 1),
    on("answer", 1, 1), on("publish", 1, 1),
  ]))

  run forgottenNodeTest = history("effects", ASKED.concat([on("answer", 0, 1), on("forget", 0, 1), on("publish", 0, 1)]))

  run fenceDropsMemoryTest = history("effects", PUBLISHED.concat([
    on("forget", 0, 1), on("lookup", 0, 1), on("invalidate", 0, 1), on("lookup", 0, 1),
  ]))

  run claimAcrossFenceTest = history("effects", BEGIN.concat([
    on("demand", 0, 1), on("invalidate", 0, 1), on("demand", 0, 1), on("late", 0, 1), on("claim", 0, 1),
    on("answer", 0, 1), on("invalidate", 0, 1), on("late", 0, 1), on("lookup", 1, 1),
  ]))
}
