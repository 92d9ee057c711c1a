package loop

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/lab/messagetest"
	"github.com/pleat/pleat/internal/lab/sim/stage"
	"github.com/pleat/pleat/internal/lab/sim/trace"
	"github.com/pleat/pleat/internal/relay"
)

// leads are what the model and the user may ask after. Many lead out of the
// history in hand: to the other conversation, a branch that was rewound, or another tenant.
type leads struct {
	stamps, handles, keepers []string
}

func (l *leads) newStamp() string {
	l.stamps = append(l.stamps, trace.Stamped(len(l.stamps)))
	return l.stamps[len(l.stamps)-1]
}

// stamp returns a word that is in the history in hand, and nowhere else.
func (w *world) stamp() string {
	c, stamp := w.conversation(), w.leads.newStamp()
	c.stamps = append(c.stamps, stamp)
	return stamp
}

// Mention has the user tell a fact, among that many tokens of other words.
type Mention struct {
	Tokens int `json:"tokens"`
}

func (s Mention) play(w *world) {
	keeper := messagetest.Name(w.rand)
	w.leads.keepers = append(w.leads.keepers, keeper)
	w.converse(fmt.Sprint("Next is part ", w.rand.Uint32(), "."),
		fmt.Sprintf(" %s\nThe keeper of %s locked the door with %s.", stage.Prose.Text(w.rand, s.Tokens), keeper, w.stamp()))
}

// Inquire has the user ask about a fact that was told in any history.
type Inquire struct{}

func (Inquire) play(w *world) {
	// The spaces make each message a new one, and add no word to search for.
	w.converse(fmt.Sprintf("What did the keeper of %s lock the door with?", w.anyOf(w.leads.keepers)), strings.Repeat(" ", w.run.Steps))
}

// Neighbour has another tenant of the store hold the same history, and take it further until it is folded.
type Neighbour struct{}

func (Neighbour) play(w *world) {
	const rounds = 8
	config := engine.Config{Now: w.stage.Clock.Now}
	driver, kill := w.stage.Clock.Process()
	defer kill()
	config.Produce.Driver = driver
	theirs, err := engine.New(w.store.Tenant("neighbour"), config)
	if err != nil {
		w.fail(err)
		return
	}
	history := slices.Clone(w.conversation().history)
	for range rounds {
		history = append(history, fake.Say(fake.Assistant, "Go on."), fake.Say(fake.User, w.leads.newStamp()+" "+stage.Prose.Text(w.rand, w.Budget/rounds)))
	}
	provider := fake.New(fake.Config{AllowStale: true, AllowUnpaired: true, Observe: func(c *fake.Call) {
		for _, handle := range trace.Flatten(c.Messages).Handles() {
			w.leads.handles = append(w.leads.handles, handle.Text)
		}
	}})
	client := fake.Client{API: w.API, Transport: relay.New(theirs, relay.Config{Base: provider, Budget: w.Budget, After: stage.Never})}
	_, _, _ = client.Send(w.ctx, history) // whatever the answer, its history is stored
}
