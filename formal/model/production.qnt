/// The kernel as a state machine, under two views.
///
/// `layers` has three calls, two instances and three nodes, and nothing goes
/// wrong. `effects` has two calls and two nodes, and everything does.
module production {
  import witnesses.* from "./witnesses"
  import monitor.* from "./monitor"
  import kernel.* from "./kernel"

  var world: World

  action layers = all { world' = genesis(1000), startRecording("layers") }
  action effects = all { world' = genesis(2), startRecording("effects") }

  action perform(i: Input): bool =
    val after = world.apply(i)
    val seen = observe(world, i, after)
    all { world' = after, record({ view: last.view, input: i, result: seen._1, value: seen._2 }) }

  val safe = and {
    singleFlight(world),
    soundPublications(world),
    callersFinish(world),
    noOrphanFlight(world),
    closedCallsForget(world),
  }

  // A step makes one draw from a menu, in which a repeated wish is a likelier
  // one, and turns it into an input that is allowed. That costs the simulator
  // much less than drawing inputs until one is.

  /// Work is for the pick-th flight, and Return for a stray. With none, `instead` is asked.
  type Wish =
    | Ask(Input)
    | Work({ pick: int, reply: str, instead: Input })
    | Return({ pick: int, instead: Input })
    | Befall(Input)

  pure def ask(w: World, i: Input): Input = if (w.calls[i.who].open) i else { ...i, act: "begin" }

  pure def work(w: World, f: Flight, reply: str): Input =
    val act =
      if (f.phase == "summarizing" and reply != "ring") reply
      else if (f.phase == "claiming" or f.phase == "publishing") TASK.get(f.phase)
      else if (w.isDue(f)) "ring"
      else "tick"
    on(act, f.instance, f.node)

  pure def grant(w: World, wish: Wish): Input =
    match wish {
      | Ask(i) => w.ask(i)
      | Befall(i) => i
      | Work(r) =>
          if (w.flights.length() == 0) w.ask(r.instead) else w.work(w.flights[r.pick % w.flights.length()], r.reply)
      | Return(r) =>
          val f = w.strays[r.pick % w.strays.length()]
          if (w.strays.length() == 0) w.ask(r.instead) else on("late", f.instance, f.node)
    }

  pure def menu(calls: List[int], nodes: List[int], wishes: (int, int) => List[Wish]): List[Wish] =
    calls.foldl([], (outer, c) => nodes.foldl(outer, (inner, node) => inner.concat(wishes(c, node))))

  pure def asking(act: str, c: int, node: int): Wish = Ask(on(act, c, node))
  pure def befalling(act: str, c: int, node: int): Wish = Befall(on(act, c, node))
  pure def working(reply: str, instead: str, c: int, node: int): Wish =
    Work({ pick: 2 * c + node, reply: reply, instead: on(instead, c, node) })

  pure val LAYERS_MENU = menu([0, 1, 2], [0, 1, 2], (c, n) => [
    asking("lookup", c, n), asking("demand", c, n), asking("demand", c, n), asking("wait", c, n), asking("close", c, n),
    working("answer", "lookup", c, n), working("answer", "lookup", c, n),
  ])

  pure val EFFECTS_MENU = menu([0, 1], [0, 1], (c, n) => [
    asking("lookup", c, n), asking("demand", c, n), asking("demand", c, n), asking("wait", c, n), asking("close", c, n),
    working("answer", "demand", c, n), working("answer", "demand", c, n), working("answer", "lookup", c, n),
    working("reject", "demand", c, n), working("fail", "demand", c, n), working("ring", "demand", c, n),
    Return({ pick: 2 * c + n, instead: on("demand", c, n) }),
    befalling("tick", c, n), befalling("tick", c, n), befalling("tick", c, n), befalling("forget", c, n),
    befalling(if (n == 0) "crash" else "invalidate", c, n),
  ])

  action draw(wishes: List[Wish]): bool = {
    nondet k = wishes.indices().oneOf()
    perform(world.grant(wishes[k]))
  }

  action layersStep = draw(LAYERS_MENU)
  action effectsStep = draw(EFFECTS_MENU)
}
