/// Asides: internal/relay and internal/engine while the model uses pleat's
/// tools, in a conversation that is folded already and is not folded again.
///
/// The agent holds only the words of a reply, and with `signed` its thinking.
/// It may try one history many times, and each attempt draws its own rounds.
module asides {
  import witnesses.Input from "./witnesses"

  pure val ROUNDS_MAX = 3
  pure val TURNS_MAX = 6

  /// The words of a reply that has none yet, and of one that pleat had to end.
  pure val UNSAID = 0
  pure val REMARK = 9

  /// A reply as far as it has gone. A record is one as it was stored.
  type Record = { attempt: int, rounds: int, words: int }

  /// Ghosts of a reply: whether its end was stored, and whether another attempt's has the same words.
  type Held = { reply: Record, stored: bool, rivalled: bool }

  /// What a view has for a reply: the rounds of some attempt, or of none.
  type Placement = { attempt: int, rounds: int, thinking: bool }

  /// `phase` is "idle", "asked" while the provider has a request, or "arrived"
  /// once the agent has a whole reply. `records` and `view` are in the store, with
  /// the last step. `marked` says that it had records when the request came.
  type World = {
    signed: bool, phase: str, current: Held, marked: bool,
    held: List[Held], records: List[Record], view: List[Placement],
    result: str, value: int,
  }

  pure def begun(attempt: int): Held = { reply: { attempt: attempt, rounds: 0, words: UNSAID }, stored: false, rivalled: false }

  pure def genesis(signed: bool): World = {
    signed: signed, phase: "idle", current: begun(0), marked: false, held: [], records: [], view: [], result: "none", value: 0,
  }

  // Finding a reply again.

  pure def bare(thinking: bool): Placement = { attempt: 0, rounds: 0, thinking: thinking }

  /// The records that the agent can have made that reply of.
  pure def candidates(w: World, reply: Record): List[Record] =
    w.records.select(r => r.words == reply.words and (w.signed implies r.attempt == reply.attempt))

  /// With no match or several, the aside is dropped and the thinking with it.
  pure def place(w: World, reply: Record): Placement =
    val found = w.candidates(reply)
    if (w.records == []) bare(w.signed)
    else if (found != [] and found.select(r => r.rounds > 0) == []) bare(w.signed)
    else if (found.length() == 1) { attempt: found[0].attempt, rounds: found[0].rounds, thinking: w.signed }
    else bare(false)

  // Steps.

  /// The first request for a history commits its step, which places the last reply for good.
  pure def commit(w: World): World =
    if (w.view.length() == w.held.length()) { ...w, result: "resent", value: w.records.length() }
    else
      val reply = w.held[w.view.length()].reply
      val p = w.place(reply)
      val result = if (p.rounds > 0) "put back" else if (reply.rounds > 0) "dropped" else "plain"
      { ...w, view: w.view.append(p), records: [], result: result, value: p.rounds }

  pure def send(before: World): World =
    val w = before.commit()
    { ...w, phase: "asked", current: begun(w.current.reply.attempt + 1), marked: w.records != [] }

  pure def write(w: World, fails: bool): World = if (fails) w else { ...w, records: w.records.append(w.current.reply) }

  /// A reply without rounds is stored only to be told from those with them.
  /// One with thinking does not reach the agent unless its step has some record.
  pure def finish(before: World, words: int, fails: bool, result: str): World =
    val reply = { ...before.current.reply, words: words }
    val ended = { ...before, current: { reply: reply, stored: not(fails), rivalled: before.candidates(reply) != [] } }
    val w = if (reply.rounds > 0 or ended.marked) ended.write(fails) else ended
    if (w.signed and reply.rounds > 0 and w.records == []) { ...w, phase: "idle", result: "failed" }
    else { ...w, phase: "arrived", result: result, value: reply.rounds }

  /// The provider's reply has only a call of pleat's. It is stored, and then the provider is asked again.
  pure def look(w: World, fails: bool): World =
    val reply = { ...w.current.reply, rounds: w.current.reply.rounds + 1 }
    if (w.current.reply.rounds == ROUNDS_MAX) w.finish(REMARK, fails, "ended")
    else { ...w, current: { ...w.current, reply: reply }, result: "asked", value: reply.rounds }.write(fails)

  pure def keep(w: World): World = { ...w, phase: "idle", held: w.held.append(w.current) }

  /// Nothing but the store outlives a process.
  pure def kill(w: World): World =
    if (w.phase == "asked") { ...w, phase: "idle", result: "died", value: w.current.reply.rounds } else w

  /// `who` is the instance that is sent to, or 1 where a write fails. `arg` is the words of a reply.
  pure def allowed(w: World, i: Input): bool =
    if (i.act == "send") w.phase != "asked"
    else if (i.act == "keep") w.phase == "arrived" and w.held.length() < TURNS_MAX
    else i.act == "kill" or w.phase == "asked"

  pure def apply(before: World, i: Input): World =
    val w = { ...before, result: "none", value: 0 }
    if (i.act == "send") w.send()
    else if (i.act == "look") w.look(i.who == 1)
    else if (i.act == "reply") w.finish(i.arg, i.who == 1, "arrived")
    else if (i.act == "keep") w.keep()
    else w.kill()

  // Properties 7 to 10. Each takes time linear in the state.

  pure def everyPlaced(w: World, holds: (Held, Placement) => bool): bool = w.view.indices().forall(k => holds(w.held[k], w.view[k]))

  pure def isOwn(h: Held, p: Placement): bool = p.attempt == h.reply.attempt and p.rounds == h.reply.rounds

  /// An aside in a view is all of its reply's own. Only if the store has failed can
  /// an unsigned reply get that of another attempt, which ended in the same words.
  pure def ownAsidesOnly(w: World): bool =
    w.everyPlaced((h, p) => p.rounds == 0 or h.isOwn(p) or (not(w.signed) and not(h.stored) and h.rivalled))

  /// Thinking is never sent without the rounds that it was written among.
  pure def thinkingHasItsAside(w: World): bool = w.everyPlaced((h, p) => p.thinking implies p.rounds == h.reply.rounds)

  /// An aside that was stored and has no rival is in every later view, crash or no crash.
  pure def asidesReturn(w: World): bool =
    w.everyPlaced((h, p) => (h.reply.rounds > 0 and h.stored and not(h.rivalled)) implies p.rounds > 0)

  pure def roundsEnd(w: World): bool = w.current.reply.rounds <= ROUNDS_MAX
}
