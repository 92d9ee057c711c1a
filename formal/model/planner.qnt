/// The planner: internal/fold as internal/engine drives it, in whole units.
///
/// A message is one unit and one chunk. The low-water mark is zero, so a refold
/// wants its frontier, the nodes that tile the folded span, merged into one.
///
/// With `digests` on, as pleat ships, a node takes no room to speak of and a
/// refold leaves the newest message raw. With it off, a node takes one unit, only
/// summaries can be shown and RECENT messages stay raw. That is where a pyramid
/// can wedge.
module planner {
  import witnesses.Input from "./witnesses"

  pure val BUDGET = 4
  pure val RECENT = 2
  pure val MERGE_THRESHOLD = 6
  pure val MESSAGES_MAX = 16

  /// A node is named by its place in World.nodes. It covers the messages from
  /// `start` up to `end`. `under` holds itself and all that is below it.
  type Node = { level: int, start: int, end: int, members: List[int], under: Set[int] }

  type Tile = { node: int, summarized: bool }

  /// The view of a history of `messages`: these tiles, then the rest raw.
  type Layout = { messages: int, tiles: List[Tile] }

  /// What the last input came to. `widest` is the most members of a merge that it stored.
  type Outcome = { result: str, prompt: int, units: int, widest: int }

  /// `stored` is the last step in the store. `sent` is a ghost: the first view
  /// that was sent for the longest history that has had one.
  type World = {
    digests: bool, messages: int,
    nodes: List[Node], summarized: Set[int], stored: Layout,
    queued: Set[int], sent: Layout, outcome: Outcome,
  }

  pure val NOTHING: Outcome = { result: "none", prompt: 0, units: 0, widest: 0 }

  pure def genesis(digests: bool): World = {
    digests: digests, messages: 0, nodes: [], summarized: Set(), stored: { messages: 0, tiles: [] },
    queued: Set(), sent: { messages: 0, tiles: [] }, outcome: NOTHING,
  }

  pure def greater(a: int, b: int): int = if (a > b) a else b
  pure def lastOf(items: List[a]): a = items[items.length() - 1]

  pure def tailStart(w: World, tiles: List[Tile]): int = if (tiles == []) 0 else w.nodes[tiles.lastOf().node].end

  pure def unitsOf(w: World, tiles: List[Tile], prompt: int): int =
    prompt + (if (w.digests) 0 else tiles.length()) + w.messages - w.tailStart(tiles)

  // Planning.

  /// A node of the frontier, with the deepest summaries that cover it from its
  /// start, and whether they cover all of it.
  type Part = { node: int, cover: List[int], whole: bool }

  /// `plain` is false once a demanded merge had too many neighbours to take them
  /// all. Which go first is then a heuristic, and the model leaves it out.
  type Draft = { nodes: List[Node], frontier: List[Part], plain: bool }

  pure def namesOf(parts: List[Part]): List[int] = parts.foldl([], (names, p) => names.append(p.node))

  pure def summariesOf(parts: List[Part]): Part =
    parts.foldl({ node: -1, cover: [], whole: parts != [] }, (sum, p) =>
      if (sum.whole) { ...sum, cover: sum.cover.concat(p.cover), whole: p.whole } else sum)

  pure def partOf(w: World, node: int, parts: List[Part]): Part =
    if (w.summarized.contains(node)) { node: node, cover: [node], whole: true } else { ...summariesOf(parts), node: node }

  /// The name of the node with that start and those members, or the next free name.
  pure def nameOf(nodes: List[Node], start: int, members: List[int]): int =
    range(0, nodes.length()).foldl(nodes.length(), (found, k) =>
      if (nodes[k].start == start and nodes[k].members == members) k else found)

  /// Adds a node to the frontier's end, and to the nodes if it is new.
  pure def push(w: World, d: Draft, n: Node, parts: List[Part]): Draft =
    val name = d.nodes.nameOf(n.start, n.members)
    {
      ...d,
      nodes: if (name < d.nodes.length()) d.nodes else d.nodes.append({ ...n, under: n.under.union(Set(name)) }),
      frontier: d.frontier.append(w.partOf(name, parts)),
    }

  pure def merge(w: World, d: Draft, parts: List[Part]): Draft =
    w.push(d, {
      level: 1 + parts.foldl(0, (level, p) => greater(level, d.nodes[p.node].level)),
      start: d.nodes[parts[0].node].start, end: d.nodes[parts.lastOf().node].end, members: namesOf(parts),
      under: parts.foldl(Set(), (below, p) => below.union(d.nodes[p.node].under)),
    }, parts)

  /// From left to right, merges as many neighbours as `width` says at each place.
  pure def sweep(w: World, d: Draft, width: int => int): Draft =
    range(0, d.frontier.length()).foldl(({ ...d, frontier: [] }, 0), (state, k) =>
      val n = width(k)
      if (k < state._2) state
      else if (n < 2) ({ ...state._1, frontier: state._1.frontier.append(d.frontier[k]) }, k + 1)
      else (w.merge(state._1, d.frontier.slice(k, k + n)), k + n))._1

  /// The width of the best stored merge at place k: one with a summary, then the widest.
  pure def existing(w: World, d: Draft, k: int): int =
    val names = namesOf(d.frontier)
    val best = range(0, w.nodes.length()).foldl(0, (score, m) =>
      val members = w.nodes[m].members
      if (members != [] and k + members.length() <= names.length() and names.slice(k, k + members.length()) == members)
        greater(score, members.length() + (if (w.summarized.contains(m)) MESSAGES_MAX else 0))
      else score)
    best % MESSAGES_MAX

  pure def cadence(d: Draft, k: int): int =
    if (k + MERGE_THRESHOLD <= d.frontier.length() and d.frontier.slice(k, k + MERGE_THRESHOLD)
      .select(p => d.nodes[p.node].level != d.nodes[d.frontier[k].node].level) == []) MERGE_THRESHOLD
    else 0

  pure def demand(w: World, d: Draft): Draft =
    w.merge({ ...d, frontier: [], plain: d.frontier.length() < MERGE_THRESHOLD }, d.frontier)

  /// Takes the merges that exist, then those due on cadence, then demands a short one.
  pure def deepen(w: World, draft: Draft): Draft =
    draft.frontier.foldl(draft, (d, _) =>
      val reused = w.sweep(d, k => w.existing(d, k))
      val due = w.sweep(d, k => cadence(d, k))
      if (d.frontier.length() < 2) d
      else if (reused.frontier.length() < d.frontier.length()) reused
      else if (due.frontier.length() < d.frontier.length()) due
      else w.demand(d))

  pure def plan(w: World): Draft =
    val floor = w.tailStart(w.stored.tiles)
    val tiles = w.stored.tiles.foldl([], (parts, t) => parts.append(w.partOf(t.node, [])))
    w.deepen(range(floor, greater(floor, w.messages - (if (w.digests) 1 else RECENT))).foldl(
      { nodes: w.nodes, frontier: tiles, plain: true },
      (d, k) => w.push(d, { level: 1, start: k, end: k + 1, members: [], under: Set() }, [])))

  // Steps.

  pure def enqueue(w: World, wanted: List[int]): World =
    { ...w, queued: wanted.foldl(w.queued, (q, n) => q.union(w.nodes[n].under)).exclude(w.summarized) }

  pure def commit(w: World, tiles: List[Tile], result: str, prompt: int): World = {
    ...w, stored: { messages: w.messages, tiles: tiles },
    outcome: { ...w.outcome, result: result, units: w.unitsOf(tiles, prompt) },
  }

  /// A view that still fits is kept, and what it lacks is demanded again.
  pure def extend(w: World, prompt: int): World =
    w.commit(w.stored.tiles, "extended", prompt)
      .enqueue(w.stored.tiles.foldl([], (wanted, t) => wanted.append(t.node)))

  pure def refold(w: World, prompt: int): World =
    val d = w.plan()
    val widest = d.nodes.slice(w.nodes.length(), d.nodes.length()).foldl(0, (n, m) => greater(n, m.members.length()))
    val planned = { ...w, nodes: d.nodes, outcome: { ...w.outcome, widest: widest } }.enqueue(namesOf(d.frontier))
    val shown = if (w.digests) namesOf(d.frontier) else summariesOf(d.frontier).cover
    val tiles = shown.foldl([], (ts, n) => ts.append({ node: n, summarized: w.summarized.contains(n) }))
    if (planned.unitsOf(tiles, prompt) <= BUDGET) planned.commit(tiles, "refolded", prompt)
    else if (w.digests) { ...w, outcome: { ...w.outcome, result: "refused" } }
    else { ...planned, outcome: { ...planned.outcome, result: "waiting" } }

  pure def fits(w: World, prompt: int): bool = w.unitsOf(w.stored.tiles, prompt) <= BUDGET

  pure def decide(w: World, prompt: int): World =
    val asked = { ...w, outcome: { ...NOTHING, prompt: prompt } }
    if (w.fits(prompt)) asked.extend(prompt) else asked.refold(prompt)

  pure def gaveView(w: World): bool = w.outcome.result == "extended" or w.outcome.result == "refolded"

  pure def send(w: World): World = if (w.gaveView() and w.sent.messages < w.messages) { ...w, sent: w.stored } else w

  pure def crash(w: World): World = { ...w, queued: Set(), outcome: { ...w.outcome, result: "died", units: 0 } }

  pure def summarize(w: World, level: int): World =
    val done = w.queued.filter(n => w.nodes[n].level <= level)
    { ...w, summarized: w.summarized.union(done), queued: w.queued.exclude(done) }

  /// `arg` is the messages to append, the size of the system prompt, or the level to summarize up to.
  pure def allowed(w: World, i: Input): bool =
    if (i.act == "append") w.messages + i.arg <= MESSAGES_MAX
    else if (i.act == "summarize" or i.act == "restart") true
    else w.messages > 0 and (w.fits(i.arg) or w.plan().plain)

  pure def apply(before: World, i: Input): World =
    val w = { ...before, outcome: NOTHING }
    if (i.act == "append") { ...w, messages: w.messages + i.arg }
    else if (i.act == "summarize") w.summarize(i.arg)
    else if (i.act == "view") w.decide(i.arg).send()
    else if (i.act == "dieAfterCommit") w.decide(i.arg).crash()
    else if (i.act == "dieBeforeCommit") w.crash()
    else w.crash()

  // Property 6, in its three parts. Each takes time linear in the state.

  /// The view tiles the history and fits.
  pure def tilesAndFits(w: World): bool = and {
    w.stored.tiles.foldl(0, (reach, t) => if (w.nodes[t.node].start == reach) w.nodes[t.node].end else -1).in(0.to(w.stored.messages)),
    w.gaveView() implies w.stored.messages == w.messages and w.unitsOf(w.stored.tiles, w.outcome.prompt) <= BUDGET,
  }

  /// A plan that cannot fit leaves work queued, unless what cannot be folded is itself too large.
  pure def neverWedges(w: World): bool =
    (w.outcome.result == "waiting" or w.outcome.result == "refused") implies
      w.queued != Set() or w.outcome.prompt + (if (w.digests) 1 else 1 + RECENT) > BUDGET

  /// A view that was sent is never contradicted: until a longer history has
  /// one, it is what the store, and so any process after a crash, would give.
  pure def sentViewsStand(w: World): bool = w.sent.messages < w.stored.messages or w.sent == w.stored
}
