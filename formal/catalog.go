package main

// Paths from the module's root.
const (
	modelDir   = "formal/model"
	conformDir = "formal/internal/conform"
	keptDir    = conformDir + "/testdata"
)

// The model's files that are run. The others are imported by these.
const (
	productionFile      = "production.qnt"
	foldingFile         = "folding.qnt"
	recallingFile       = "recalling.qnt"
	productionHistories = "production_histories.qnt"
	foldingHistories    = "folding_histories.qnt"
	recallingHistories  = "recalling_histories.qnt"
	controlsFile        = "controls.qnt"
	inventoryFile       = "inventory.qnt"
)

var historyFiles = []string{productionHistories, foldingHistories, recallingHistories}

const (
	pinnedSeed = 1
	// invariant is the conjunction of a view's properties.
	invariant = "safe"
)

// A view is a state machine of the model, with the sizes at which it is run.
type view struct {
	name, file string
	steps      int
	// The checks take samples runs, and replay traces of them.
	samples, traces int
	// The benchmark takes costSamples, and leaves out a view that has none.
	costSamples int
}

var (
	layers    = view{name: "layers", file: productionFile, steps: 80, samples: 256, traces: 32, costSamples: 2048}
	effects   = view{name: "effects", file: productionFile, steps: 60, samples: 512, traces: 128, costSamples: 4096}
	digests   = view{name: "digests", file: foldingFile, steps: 30, samples: 128, traces: 24}
	summaries = view{name: "summaries", file: foldingFile, steps: 30, samples: 128, traces: 24}
	signed    = view{name: "signed", file: recallingFile, steps: 30, samples: 256, traces: 16}
	unsigned  = view{name: "unsigned", file: recallingFile, steps: 30, samples: 256, traces: 16}

	views = []view{effects, layers, summaries, digests, signed, unsigned}
)

// What the model may cost, as multiples of the same model with its monitor frozen.
const (
	samplingBound   = 2.5
	samplingAim     = 1.25
	generationBound = 1.5 // of both time and bytes
)

const (
	// costTraces is how many traces of each view the benchmark generates.
	costTraces = 512
	// costRounds is how often each side of a comparison is run.
	costRounds = 2
)

// keptHistories are the pinned histories whose traces are in the tree, for go test.
var keptHistories = []string{
	"sharedFlight", "fleetPaysOnce", "fencedAnswer", "takeover", "deadline", "forgottenNode", "tightBudget", "crashes",
	"killedBetweenRounds", "sameWords", "nothingStored",
}
