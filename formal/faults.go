package main

import "github.com/pleat/pleat/internal/lab/mutate"

func inModel(file, old, faulty string) mutate.Mutant {
	return mutate.Mutant{File: modelDir + "/" + file, Old: old, New: faulty}
}

func inKernel(old, faulty string) mutate.Mutant  { return inModel("kernel.qnt", old, faulty) }
func inPlanner(old, faulty string) mutate.Mutant { return inModel("planner.qnt", old, faulty) }
func inAsides(old, faulty string) mutate.Mutant  { return inModel("asides.qnt", old, faulty) }
func inMonitor(old, faulty string) mutate.Mutant { return inModel("monitor.qnt", old, faulty) }

// A fault is a mutant, with the step of a pinned history at which it first shows.
type fault struct {
	name    string
	history string
	step    int
	// property is the only one that a fault in the model breaks at that step.
	property string
	mutant   mutate.Mutant
}

var (
	// cadenceOnly is the planner that wedges at a tight budget.
	cadenceOnly = inPlanner(`else w.demand(d))`, `else d)`)
	// frozenMonitor is what the cost of the monitor is measured against.
	frozenMonitor = inMonitor(`monitor' = advance(monitor, step)`, `monitor' = monitor`)
)

var kernelFaults = []fault{
	{"a second caller starts a second flight", "sharedFlight", 4, "singleFlight", inKernel(
		`waiting.withFlight({ ...registered[0], callers: registered[0].callers.union(Set(c)) })`,
		`{ ...waiting, flights: w.flights.append({ ...registered[0], callers: Set(c) }) }`)},
	{"a summary is written from another node", "sharedFlight", 7, "soundPublications", inKernel(
		`summary: text(f.fence, f.node)`, `summary: text(f.fence, 0)`)},
	{"an answer is accepted at the deadline", "answerBeatsAlarm", 7, "soundPublications", inKernel(
		`if (w.now >= f.due) w.giveUp`, `if (w.now > f.due) w.giveUp`)},
	{"an answer from before the fence is published", "fencedAnswer", 5, "soundPublications", inKernel(
		`else if (f.phase == "publishing" and w.holds(f)) back.write(f)`,
		`else if (f.phase != "claiming") back.lease(f).write({ ...f, fence: w.fences + 1, summary: text(f.fence, f.node) })`)},
	{"the store takes a write under a lost lease", "leaseRunsOut", 11, "soundPublications", inKernel(
		`w.store[f.node].fence == f.fence and w.store[f.node].busy > w.now`, `w.store[f.node].busy > w.now`)},
	{"a finished flight leaves its callers waiting", "sharedFlight", 7, "callersFinish", inKernel(
		`pending: told.calls[c].pending.exclude(Set(f.node))`, `pending: told.calls[c].pending`)},
	{"callers are not given the result", "sharedFlight", 7, "callersFinish", inKernel(
		`if (summary == 0) settled else settled.memoize(c, f.node, { summary: summary, rest: 0 })`, `settled`)},
	{"closing a call withdraws its demand", "demandOutlivesCall", 6, "noOrphanFlight", inKernel(
		`callers: f.callers.exclude(Set(c))`, `callers: f.callers.exclude(Set(c)), demanded: false`)},
	{"a closed call keeps its memo", "demandOutlivesCall", 6, "closedCallsForget", inKernel(
		`fold(w.withCall(c, CLOSED),`, `fold(w.withCall(c, { ...CLOSED, memo: w.calls[c].memo }),`)},
}

var plannerFaults = []fault{
	{"a refold skips a message", "deadSummarizer", 4, "tilesAndFits", inPlanner(
		`w.deepen(range(floor, `, `w.deepen(range(floor + 1, `)},
	{"a view is extended past the budget", "deadSummarizer", 4, "tilesAndFits", inPlanner(
		`w.unitsOf(w.stored.tiles, prompt) <= BUDGET`, `w.unitsOf(w.stored.tiles, prompt) <= BUDGET + 1`)},
	{"merges are made on cadence only", "tightBudget", 4, "neverWedges", cadenceOnly},
	{"a view is sent before its cut is stored", "crashes", 2, "sentViewsStand", inPlanner(
		`"dieBeforeCommit") w.crash()`, `"dieBeforeCommit") { ...w, sent: w.decide(i.arg).stored }.crash()`)},
	{"a summary replaces its digest between refolds", "crashes", 7, "sentViewsStand", inPlanner(
		`w.commit(w.stored.tiles, "extended", prompt)`,
		`w.commit(w.stored.tiles.foldl([], (ts, t) => ts.append({ ...t, summarized: w.summarized.contains(t.node) })), "extended", prompt)`)},
}

var asideFaults = []fault{
	{"the first of several matches is taken", "sameWords", 9, "ownAsidesOnly", inAsides(
		`found.length() == 1`, `found != []`)},
	{"a reply without rounds is never stored", "plainRetry", 7, "ownAsidesOnly", inAsides(
		`reply.rounds > 0 or ended.marked`, `reply.rounds > 0`)},
	{"thinking stays when its aside is dropped", "endUnstored", 5, "thinkingHasItsAside", inAsides(
		`else bare(false)`, `else bare(w.signed)`)},
	{"the end of a reply is lost with its process", "killedBetweenRounds", 10, "asidesReturn", inAsides(
		`value: w.current.reply.rounds } else w`, `value: w.current.reply.rounds } else { ...w, records: [begun(0).reply] }`)},
	{"the model may look back for ever", "endlessLook", 5, "roundsEnd", inAsides(
		`rounds == ROUNDS_MAX)`, `rounds > ROUNDS_MAX)`)},
}

// codeFaults are planted in the production code, which must then depart from the model.
var codeFaults = []fault{
	{name: "a second caller starts a second flight", history: "sharedFlight", step: 4, mutant: mutate.Mutant{
		File: "internal/produce/machine.go", Old: "if f == nil {\n\t\t\tif !admitting", New: "if f == nil || len(c.pending) == 0 {\n\t\t\tif !admitting"}},
	{name: "an answer is accepted at the deadline", history: "answerBeatsAlarm", step: 7, mutant: mutate.Mutant{
		File: "internal/produce/flight.go", Old: "f.phase == summarizing && !m.now.Before(f.deadline)", New: "f.phase == summarizing && m.now.After(f.deadline)"}},
	{name: "memory outlives the fence", history: "fenceDropsMemory", step: 9, mutant: mutate.Mutant{
		File: "internal/produce/machine.go", Old: "m.memory.Purge()", New: ""}},
	{name: "merges are made on cadence only", history: "tightBudget", step: 2, mutant: mutate.Mutant{
		File: "internal/fold/pyramid.go", Old: "groups = p.demand(frontier, tokens)", New: ""}},
	{name: "the longest of several matches is taken", history: "sameWords", step: 9, mutant: mutate.Mutant{
		File: "internal/engine/aside.go", Old: "len(asides) == 0 || slices.ContainsFunc(asides, rival)", New: "len(asides) == 0 || rival == nil"}},
	{name: "a reply of which nothing is stored reaches the agent", history: "nothingStored", step: 3, mutant: mutate.Mutant{
		File: "internal/relay/recall.go", Old: "r.stored == 0 &&", New: "r.stored < 0 &&"}},
}

// A control is a run of controls.qnt, with the mutant of the monitor that makes it false.
type control struct {
	name   string
	mutant mutate.Mutant
}

var controls = []control{
	{"scriptEarnsItsLabel", inMonitor(`moved.earn(script.label)`, `moved`)},
	{"anyAllowsEverything", inMonitor(`| Any => true`, `| Any => false`)},
	{"completedScriptStays", inMonitor(`script.lines.length()) cursor`, `script.lines.length()) DEPARTED`)},
	{"cueEarnsAfterDeparture", inMonitor(`CUES.get(step.input.act)`, `(if (m.cursors == ALL_DEPARTED) [] else CUES.get(step.input.act))`)},
	{"recordingIsReached", frozenMonitor},
	{"departedScriptEarnsNothing", inMonitor(`cursor + 1 else DEPARTED`, `cursor + 1 else 0`)},
	{"otherViewEarnsNothing", inMonitor(`script.view == step.view,`, ``)},
	{"unfinishedScriptEarnsNothing", inMonitor(`if (cursor == script.lines.length()) moved`, `if (cursor >= script.lines.length() - 1) moved`)},
	{"wrongOrderEarnsNothing", inMonitor(`line.input == step.input`, `line.input.act == step.input.act`)},
	{"wrongResultEarnsNothing", inMonitor(`line.result.allows(step.result),`, ``)},
	{"wrongValueEarnsNothing", inMonitor(`line.value.allows(step.value),`, ``)},
	{"wrongCueEarnsNothing", inMonitor(` and c.result.allows(step.result)`, ``)},
}
