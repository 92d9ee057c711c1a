/// Asides as a state machine, under two views: `signed`, where thinking tells
/// one reply from another, and `unsigned`, where only words can.
module recalling {
  import witnesses.* from "./witnesses"
  import monitor.* from "./monitor"
  import asides.* from "./asides"

  var world: World

  action signed = all { world' = genesis(true), startRecording("signed") }
  action unsigned = all { world' = genesis(false), startRecording("unsigned") }

  action perform(i: Input): bool =
    val after = world.apply(i)
    all {
      world' = after,
      record({ view: last.view, input: i, result: after.result, value: after.value }),
    }

  val safe = and { ownAsidesOnly(world), thinkingHasItsAside(world), asidesReturn(world), roundsEnd(world) }

  pure val SEND = on("send", 0, 0)
  pure val LOOK = on("look", 0, 0)
  pure val REPLY = on("reply", 0, 1)
  pure val KEEP = on("keep", 0, 0)
  pure val KILL = on("kill", 0, 0)
  pure val LOOK_UNSTORED = on("look", 1, 0)
  pure val REPLY_UNSTORED = on("reply", 1, 1)

  /// What may come of a request, and what may follow one. A repeated input is a likelier one.
  pure val WHEN_ASKED = [LOOK, LOOK, LOOK, LOOK, LOOK_UNSTORED, REPLY, REPLY, on("reply", 0, 2), REPLY_UNSTORED, KILL]
  pure val OTHERWISE = [KEEP, KEEP, KEEP, KEEP, KEEP, SEND, SEND, on("send", 1, 0), on("send", 1, 0), KILL]

  action draw = {
    nondet k = WHEN_ASKED.indices().oneOf()
    perform(if (world.phase == "asked") WHEN_ASKED[k] else if (world.allowed(OTHERWISE[k])) OTHERWISE[k] else SEND)
  }

  action signedStep = draw
  action unsignedStep = draw
}
