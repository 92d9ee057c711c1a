package fold

// A ratio is an exact share, so that every machine plans the same.
type ratio struct{ parts, whole int }

func (r ratio) of(tokens int) int { return tokens * r.parts / r.whole }

// Shares of the budget.
var (
	oversized      = ratio{1, 2}  // a message over this is clipped before anything is folded for it
	clippedSize    = ratio{1, 3}  // the most that is left of it
	leastClipped   = ratio{1, 10} // a smaller sliver is worth less than the cache that it would save
	oversizedRound = ratio{3, 5}  // a newest round over this would crowd out everything else
	maxEssential   = ratio{1, 7}  // the task, the request and the newest message at this size leave half the view
	maxCarried     = ratio{1, 4}  // for the latest request, and again for the other carried messages
	maxBrief       = ratio{1, 8}  // holds a skill or two at the budgets that agents have
)

// Shares of the room, which is the budget less the system prompt and tools.
var (
	longRequest   = ratio{1, 10} // over this, a request is worth keeping in the cache
	maxSystem     = ratio{1, 4}  // carried system messages
	maxOpenCalls  = ratio{1, 8}  // carried calls whose results may never come
	maxCallCharge = ratio{1, 32} // the most that one of those counts for, since it can be clipped
)

// Shares of the free room, which is behind the head.
var (
	clipsMayFill     = ratio{3, 4}  // a view that is full at once is refolded at the next step anyway
	leastGrowth      = ratio{1, 4}  // with less to grow into, a view would be refolded within a step or two
	summaryAllowance = ratio{1, 10} // summaries in hand are worth a view this far over the mark
	leastRecord      = ratio{1, 10} // below this, messages are clipped before the record shrinks further
	condenseMargin   = ratio{1, 20} // nodes' sizes are estimates
)

// Shares of the target, which is the free room up to the low-water mark.
var (
	maxRecent        = ratio{2, 5} // leaves most of it to the record
	maxBriefOfTarget = ratio{1, 3} // matters where the system prompt takes most of the budget
	leastUncarried   = ratio{2, 3} // carried messages raise the mark sooner than starve the nodes
)

// Shares of the record.
var (
	maxLedger      = ratio{1, 7}  // names are worth less than what was done with them
	ledgerToRest   = ratio{3, 10} // keeps it under a quarter of the record as it is written, which may be far less than was allowed
	condensedBrief = ratio{1, 2}  // when room is short, how things stand matters as much as how they came to
)

func share(tokens int, fraction float64) int { return int(float64(tokens) * fraction) }
