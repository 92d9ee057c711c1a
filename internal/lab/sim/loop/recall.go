package loop

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/lab/sim/stage"
	"github.com/pleat/pleat/internal/lab/sim/trace"
	"github.com/pleat/pleat/internal/recall"
	"github.com/pleat/pleat/internal/store"
)

const day = 24 * time.Hour

type shownHandle struct {
	text string
	at   time.Time
}

// originals returns the messages behind a handle, as a user would get them.
func (w *world) originals(handle string) (trace.Transcript, error) {
	var values [][]byte
	for entry, err := range w.recall.Entries(w.ctx, recall.Expansion{Handle: handle, Depth: recall.Raw}) {
		if err != nil {
			return nil, err
		}
		values = append(values, []byte(entry.Text))
	}
	return w.parts(values)
}

func (w *world) parts(values [][]byte) (trace.Transcript, error) {
	messages, err := w.stage.ReadMessages(w.API, fmt.Appendf(nil, "[%s]", bytes.Join(values, []byte(","))))
	return trace.Parts(messages), err
}

// under is originals for a node, from the store's own records, so that each is a check on the other.
func (w *world) under(node ident.ID) (parts trace.Transcript, err error) {
	if parts, known := w.nodes[node]; known {
		return parts, nil
	}
	nodes, err := w.store.Store.Nodes(w.ctx, []ident.ID{node})
	if len(nodes) == 0 {
		return nil, cmp.Or(err, store.ErrNotFound)
	}
	if nodes[0].Level == 1 {
		messages, err := w.store.Store.Messages(w.ctx, nodes[0].Members)
		if err != nil {
			return nil, err
		}
		values := make([][]byte, len(messages))
		for i, m := range messages {
			values[i] = m.Raw
		}
		w.nodes[node], err = w.parts(values)
		return w.nodes[node], err
	}
	for _, member := range nodes[0].Members {
		below, err := w.under(member)
		if err != nil {
			return nil, err
		}
		parts = append(parts, below...)
	}
	w.nodes[node] = parts
	return parts, nil
}

// show expands a handle that the model is shown for the first time.
func (w *world) show(handle trace.Handle) {
	if slices.ContainsFunc(w.handles, func(h shownHandle) bool { return h.text == handle.Text }) {
		return
	}
	h := shownHandle{handle.Text, w.stage.Clock.Now()}
	w.handles = append(w.handles, h)
	w.leads.handles = append(w.leads.handles, h.text)
	if id, err := ident.Parse(handle.Text); handle.Node && err == nil {
		w.expanded(h)(w.under(id))
	} else {
		w.expanded(h)(w.originals(h.text))
	}
}

// expanded returns the function that records what a handle gave.
func (w *world) expanded(h shownHandle) func(trace.Transcript, error) {
	return func(parts trace.Transcript, err error) {
		e := &trace.HandleExpanded{Handle: h.text, Parts: parts, Days: int(w.stage.Clock.Now().Sub(h.at) / day)}
		if err != nil {
			e.Error = err.Error()
		}
		w.run.Emit(e)
	}
}

// Recall expands again every handle that the model has been shown, in a new process.
type Recall struct{}

func (Recall) play(w *world) {
	w.recall = recall.New(w.store.Store)
	for _, h := range w.handles {
		w.expanded(h)(w.originals(h.text))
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
