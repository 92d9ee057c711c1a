/// Summary production: internal/produce over the store's leases, as pure
/// functions that bear the names of the Go machine's events.
///
/// Time is in ticks. A summary is a number, and 0 is none. Surveys and releases
/// happen within the step that asks for them; claims, answers and publications
/// are steps of their own, so anything can come between.
module kernel {
  import witnesses.Input from "./witnesses"

  /// A node in the shared store. `sound` is a ghost: its summary came from a
  /// sound Flight, whose lease had been neither taken over nor forgotten.
  type Row = { summary: int, busy: int, fence: int, failures: int, sound: bool }

  /// What a call has seen of a node. It backs off until `rest`.
  type Seen = { summary: int, rest: int }

  type Call = { open: bool, memo: int -> Seen, pending: Set[int] }

  /// `due` is its deadline, or while it is watching the time of its next look.
  /// `sound` is a ghost that nothing acts on: it turns false at the fence, and
  /// if an answer is accepted at or after the deadline.
  type Flight = {
    instance: int, node: int, phase: str, due: int, fence: int, summary: int,
    callers: Set[int], demanded: bool, sound: bool,
  }

  type World = {
    now: int,
    deadline: int,
    // How many leases there have been.
    fences: int,
    store: List[Row],
    memory: List[int -> int],
    calls: List[Call],
    flights: List[Flight],
    // The flights that this step finished, with the outcome as their phase.
    ended: List[Flight],
    // Finished flights whose last task has yet to return, oldest first.
    strays: List[Flight],
  }

  pure val NODES = [0, 1, 2]
  pure val LEASE_GRACE = 1
  pure val BLANK: Row = { summary: 0, busy: 0, fence: 0, failures: 0, sound: true }
  pure val CLOSED: Call = { open: false, memo: Map(), pending: Set() }
  pure val OPENED: Call = { ...CLOSED, open: true }

  pure def genesis(deadline: int): World = {
    now: 0, deadline: deadline, fences: 0,
    store: [BLANK, BLANK, BLANK], memory: [Map(), Map()], calls: [CLOSED, CLOSED, CLOSED],
    flights: [], ended: [], strays: [],
  }

  /// Calls 0 and 2 are on instance 0, and call 1 is on instance 1.
  pure def instanceOf(who: int): int = who % 2
  pure def callsOn(instance: int): Set[int] = if (instance == 0) Set(0, 2) else Set(1)

  /// A summary names the lease that it was written under, and the node that it was written from.
  pure def text(fence: int, source: int): int = 10 * fence + source
  pure def sourceOf(summary: int): int = summary % 10

  pure def about(flights: List[Flight], instance: int, node: int): List[Flight] =
    flights.select(f => f.node == node and f.instance == instance)

  pure def otherThan(flights: List[Flight], f: Flight): List[Flight] =
    flights.select(g => g.node != f.node or g.instance != f.instance)

  pure def withFlight(w: World, f: Flight): World = { ...w, flights: w.flights.otherThan(f).append(f) }
  pure def withRow(w: World, node: int, row: Row): World = { ...w, store: w.store.replaceAt(node, row) }
  pure def withCall(w: World, c: int, call: Call): World = { ...w, calls: w.calls.replaceAt(c, call) }

  pure def memoize(w: World, c: int, node: int, seen: Seen): World =
    w.withCall(c, { ...w.calls[c], memo: w.calls[c].memo.put(node, seen) })

  pure def remember(w: World, instance: int, node: int, summary: int): World =
    if (summary == 0) w
    else { ...w, memory: w.memory.replaceAt(instance, w.memory[instance].put(node, summary)) }

  // The store's leases.

  pure def claimable(w: World, node: int): bool = w.store[node].summary == 0 and w.store[node].busy <= w.now

  pure def rest(row: Row): int = if (row.summary == 0 and row.fence == 0) row.busy else 0

  pure def lease(w: World, f: Flight): World =
    { ...w, fences: w.fences + 1 }
      .withRow(f.node, { ...w.store[f.node], busy: f.due + LEASE_GRACE, fence: w.fences + 1 })

  pure def holds(w: World, f: Flight): bool = w.store[f.node].fence == f.fence and w.store[f.node].busy > w.now

  pure def write(w: World, f: Flight): World =
    val row = w.store[f.node]
    w.withRow(f.node, { ...row, summary: f.summary, busy: 0, fence: 0, sound: f.sound and row.fence == f.fence })

  pure def release(w: World, f: Flight, failed: bool): World =
    val row = w.store[f.node]
    if (row.fence != f.fence) w
    else if (failed) w.withRow(f.node, { ...row, fence: 0, busy: w.now + 2 ^ row.failures, failures: row.failures + 1 })
    else w.withRow(f.node, { ...row, fence: 0, busy: 0 })

  // Flights.

  pure def finish(w: World, f: Flight, outcome: str, summary: int): World =
    val over = {
      ...w, flights: w.flights.otherThan(f), ended: w.ended.append({ ...f, phase: outcome, summary: summary })
    }
    f.callers.fold(over.remember(f.instance, f.node, summary), (told, c) =>
      val settled = told.withCall(c, { ...told.calls[c], pending: told.calls[c].pending.exclude(Set(f.node)) })
      if (summary == 0) settled else settled.memoize(c, f.node, { summary: summary, rest: 0 }))

  pure def giveUp(w: World, f: Flight, outcome: str): World = w.release(f, true).finish(f, outcome, 0)

  pure def stray(w: World, f: Flight): World =
    if (f.phase == "watching") w else { ...w, strays: w.strays.append({ ...f, callers: Set() }) }

  /// The node is not this flight's to summarize.
  pure def yield(w: World, f: Flight): World =
    val row = w.store[f.node]
    if (row.summary != 0) w.finish(f, "found", row.summary)
    else if (row.rest() > w.now) w.finish(f, "deferred", 0)
    else w.withFlight({ ...f, phase: "watching", due: w.now + 1 })

  pure def surveyed(w: World, f: Flight): World =
    if (w.claimable(f.node)) w.withFlight({ ...f, phase: "claiming", due: w.now + w.deadline }) else w.yield(f)

  pure def claimed(w: World, f: Flight): World =
    if (not(w.claimable(f.node))) w.yield(f)
    else
      val holder = { ...f, phase: "summarizing", fence: w.fences + 1 }
      if (w.now < f.due) w.lease(f).withFlight(holder) else w.lease(f).giveUp(holder, "timed_out")

  pure def answered(w: World, f: Flight, act: str): World =
    if (w.now >= f.due) w.giveUp(f, "timed_out")
    else if (act == "reject") w.giveUp(f, "rejected")
    else if (act == "fail") w.giveUp(f, "failed")
    else w.withFlight({ ...f, phase: "publishing", summary: text(f.fence, f.node), sound: f.sound and w.now < f.due })

  pure def published(w: World, f: Flight): World =
    if (w.holds(f)) w.write(f).finish(f, "published", f.summary) else w.finish(f, "fenced", 0)

  pure def isDue(w: World, f: Flight): bool = f.due <= w.now and (f.phase == "watching" or f.phase == "summarizing")

  pure def expire(w: World, f: Flight): World =
    if (f.phase == "watching") w.surveyed(f) else w.giveUp(f, "timed_out").stray(f)

  /// The task of a finished flight returns. A lease that it won is given back,
  /// an answer is dropped, and a write is left to the store's own fence.
  pure def late(w: World, f: Flight): World =
    val back = { ...w, strays: w.strays.otherThan(f).concat(w.strays.about(f.instance, f.node).tail()) }
    if (f.phase == "claiming" and w.claimable(f.node)) back.lease(f).release({ ...f, fence: w.fences + 1 }, false)
    else if (f.phase == "publishing" and w.holds(f)) back.write(f)
    else back

  // Calls.

  pure def layer(w: World, c: int, node: int): str =
    if (w.calls[c].memo.keys().contains(node)) "memo"
    else if (w.memory[instanceOf(c)].keys().contains(node)) "memory"
    else "store"

  pure def recall(w: World, c: int, node: int): World =
    w.memoize(c, node, { summary: w.memory[instanceOf(c)].get(node), rest: 0 })

  pure def lookup(w: World, c: int, node: int): World =
    val found = w.layer(c, node)
    val row = w.store[node]
    if (found == "memo") w
    else if (found == "memory") w.recall(c, node)
    else w.memoize(c, node, { summary: row.summary, rest: row.rest() }).remember(instanceOf(c), node, row.summary)

  pure def needless(w: World, c: int, node: int): bool =
    val memo = w.calls[c].memo
    memo.keys().contains(node) and (memo.get(node).summary != 0 or memo.get(node).rest > w.now)

  pure def demand(w: World, c: int, node: int): World =
    val registered = w.flights.about(instanceOf(c), node)
    val waiting = w.withCall(c, { ...w.calls[c], pending: w.calls[c].pending.union(Set(node)) })
    val fresh = {
      instance: instanceOf(c), node: node, phase: "surveying", due: 0, fence: 0, summary: 0,
      callers: Set(c), demanded: true, sound: true,
    }
    if (registered.length() > 0)
      waiting.withFlight({ ...registered[0], callers: registered[0].callers.union(Set(c)) })
    else if (w.memory[instanceOf(c)].keys().contains(node)) w.recall(c, node)
    else if (w.needless(c, node)) w
    else waiting.surveyed(fresh)

  pure def refresh(w: World, c: int): World =
    val memo = w.calls[c].memo
    w.withCall(c, { ...w.calls[c], memo: memo.keys().filter(n => memo.get(n).summary != 0).mapBy(n => memo.get(n)) })

  pure def closeCall(w: World, c: int): World =
    w.calls[c].pending.fold(w.withCall(c, CLOSED), (left, node) =>
      val f = w.flights.about(instanceOf(c), node)[0]
      left.withFlight({ ...f, callers: f.callers.exclude(Set(c)) }))

  // Instances.

  pure def abandon(w: World, f: Flight): World =
    (if (f.phase == "summarizing") w.release(f, false) else w).finish(f, "fenced", 0).stray(f)

  pure def invalidate(w: World, instance: int): World =
    val blank = callsOn(instance).fold(
      { ...w, memory: w.memory.replaceAt(instance, Map()) },
      (done, c) => done.withCall(c, { ...w.calls[c], memo: Map() }))
    // A summary that was accepted in time may still be on its way to the store.
    w.flights.select(f => f.instance == instance).foldl(blank, (done, f) =>
      done.abandon({ ...f, sound: f.sound and f.phase == "publishing" }))

  /// All that the instance held is gone, and its leases are left to run out.
  pure def crash(w: World, instance: int): World =
    callsOn(instance).fold({
      ...w, memory: w.memory.replaceAt(instance, Map()),
      flights: w.flights.select(f => f.instance != instance), strays: w.strays.select(f => f.instance != instance),
    }, (done, c) => done.withCall(c, CLOSED))

  // Inputs.

  /// The task that a flight in each phase waits for.
  pure val TASK = Map("claiming" -> "claim", "summarizing" -> "summarize", "publishing" -> "publish")

  /// The phase in which a flight can take each input.
  pure val TAKEN_IN = Map(
    "claim" -> "claiming", "answer" -> "summarizing", "reject" -> "summarizing", "fail" -> "summarizing",
    "publish" -> "publishing")

  pure def allowed(w: World, i: Input): bool =
    val act = i.act
    if (act == "lookup" or act == "demand" or act == "wait" or act == "close") w.calls[i.who].open
    else if (act == "begin") not(w.calls[i.who].open)
    else if (act == "tick" or act == "invalidate" or act == "crash" or act == "forget") true
    else if (act == "late") w.strays.about(i.who, i.arg).length() > 0
    else w.flights.about(i.who, i.arg)
      .select(f => if (act == "ring") w.isDue(f) else f.phase == TAKEN_IN.get(act)).length() > 0

  pure def apply(before: World, i: Input): World =
    val w = if (before.ended.length() == 0) before else { ...before, ended: [] }
    val act = i.act
    val f = w.flights.about(i.who, i.arg)[0]
    if (act == "lookup") w.lookup(i.who, i.arg)
    else if (act == "demand") w.demand(i.who, i.arg)
    else if (act == "tick") { ...w, now: w.now + 1 }
    else if (act == "begin") w.withCall(i.who, OPENED)
    else if (act == "close") w.closeCall(i.who)
    else if (act == "wait") w.refresh(i.who)
    else if (act == "claim") w.claimed(f)
    else if (act == "publish") w.published(f)
    else if (act == "ring") w.flights.select(g => g.instance == i.who and w.isDue(g)).foldl(w, expire)
    else if (act == "late") w.late(w.strays.about(i.who, i.arg)[0])
    else if (act == "invalidate") w.invalidate(i.who)
    else if (act == "crash") w.crash(i.who)
    else if (act == "forget") w.withRow(i.arg, BLANK) // and stored afresh by a later request
    else w.answered(f, act)

  /// What the monitor sees of an input. For most, it is the outcome of the
  /// flight that the input names, or else that flight's phase and callers.
  pure def observe(before: World, i: Input, after: World): (str, int) =
    val ended = after.ended.about(instanceOf(i.who), i.arg)
    val flying = after.flights.about(instanceOf(i.who), i.arg)
    if (i.act == "lookup") (before.layer(i.who, i.arg), after.calls[i.who].memo.get(i.arg).summary)
    else if (i.act == "wait") (if (before.calls[i.who].pending.size() == 0) "returned" else "blocked", 0)
    else if (i.act == "late") (TASK.get(before.strays.about(i.who, i.arg)[0].phase), 0)
    else if (ended.length() > 0) (ended[0].phase, 0)
    else if (flying.length() > 0) (flying[0].phase, flying[0].callers.size())
    else ("none", 0)

  // Properties. Each takes time linear in the state.

  pure def every(flights: List[Flight], ok: Flight => bool): bool = flights.foldl(true, (good, f) => good and ok(f))

  /// 1. At most one registered flight per instance and identity.
  pure def singleFlight(w: World): bool =
    w.flights.length() < 2 or
      w.flights.foldl(Set(), (seen, f) => seen.union(Set(2 * f.node + f.instance))).size() == w.flights.length()

  /// 2. Every publication has its own source, accepted before its deadline and after the fence.
  pure def soundPublications(w: World): bool =
    NODES.foldl(w.flights.every(f => f.sound), (good, node) =>
      val row = w.store[node]
      good and (row.summary == 0 or (row.sound and sourceOf(row.summary) == node)))

  /// 3. A finished flight has only finished callers, who hold its result.
  pure def callersFinish(w: World): bool =
    w.ended.every(f => f.callers.forall(c =>
      val call = w.calls[c]
      and {
        not(call.pending.contains(f.node)),
        f.summary == 0 or (call.memo.keys().contains(f.node) and call.memo.get(f.node).summary == f.summary),
      }))

  /// 4. Every unfinished flight has a pending caller or a registered demand.
  pure def noOrphanFlight(w: World): bool =
    w.flights.every(f => f.demanded or f.callers.exists(c => w.calls[c].pending.contains(f.node)))

  /// 5. A closed call has no memo.
  pure def closedCallsForget(w: World): bool =
    w.calls.foldl(true, (good, call) => good and (call.open or call.memo.keys().size() == 0))
}
