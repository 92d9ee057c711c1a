package loop

import (
	"strings"
	"time"

	"github.com/pleat/pleat/internal/recall"
	"github.com/pleat/pleat/internal/sim/stage"
	"github.com/pleat/pleat/internal/sim/trace"
	"github.com/pleat/pleat/internal/store"
)

const day = 24 * time.Hour

type shownHandle struct {
	text string
	at   time.Time
}

// originals returns the messages behind a handle.
func (w *world) originals(handle string) (trace.Transcript, error) {
	var values []string
	for entry, err := range w.recall.Entries(w.ctx, recall.Expansion{Handle: handle, Depth: recall.Raw}) {
		if err != nil {
			return nil, err
		}
		values = append(values, entry.Text)
	}
	messages, err := w.stage.ReadMessages(w.API, []byte("["+strings.Join(values, ",")+"]"))
	return trace.Parts(messages), err
}

func (w *world) expand(h shownHandle) {
	e := &trace.HandleExpanded{Handle: h.text, Days: int(w.stage.Clock.Now().Sub(h.at) / day)}
	var err error
	if e.Parts, err = w.originals(h.text); err != nil {
		e.Error = err.Error()
	}
	w.run.Emit(e)
}

// Recall expands again every handle that the model has been shown, in a new process.
type Recall struct{}

func (Recall) play(w *world) {
	w.recall = recall.New(w.store.Store)
	for _, h := range w.handles {
		w.expand(h)
	}
}

// ReadBack takes a small step, and reads that request's history from the store.
type ReadBack struct{}

func (ReadBack) play(w *world) {
	w.store.overtake = false
	if w.work(stage.Round{}, false); w.instance().view != nil {
		history, _ := w.originals(w.instance().view.History.String()) // one that cannot be read is not the agent's
		w.run.Emit(&trace.HistoryReadBack{History: history.WithoutLead()})
	}
}

// Settle gives pleat hours, and a request now and then, to finish its work. It is for after Calm.
type Settle struct{}

func (Settle) play(w *world) {
	if !w.calm {
		return
	}
	e := &trace.WorkSettled{}
	// A failed node is left alone for an hour at most, and a merge waits for its members.
	const rounds, pause = 3, 2 * time.Hour
	for range rounds {
		w.work(stage.Round{}, false)
		w.pass(pause)
		if e.Unsummarized = w.unsummarized(); e.Unsummarized == 0 {
			break
		}
	}
	e.Appended, e.Pending = w.appended, w.instance().Pending()
	w.fail(w.store.Dump(w.ctx, func(records *store.Records) error {
		for _, h := range records.Histories {
			e.Entries += len(h.Appended) + len(h.Rewritten)
		}
		return nil
	}))
	w.run.Emit(e)
}

// unsummarized counts the digests in the last view for which the store has no summary yet.
func (w *world) unsummarized() (lacking int) {
	v := w.instance().view
	if w.Summarizer == "" || v == nil || v.Layout.Cut == nil {
		return 0
	}
	nodes, err := w.store.Store.Nodes(w.ctx, v.Layout.Cut.Unsummarized())
	w.fail(err)
	for _, n := range nodes {
		if n.Summary == "" {
			lacking++
		}
	}
	return lacking
}
