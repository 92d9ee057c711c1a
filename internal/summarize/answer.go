package summarize

import (
	"slices"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/message"
)

// streamedAnswer puts the answer together from the frames of a stream.
func streamedAnswer(d api.Dialect, frames []api.Frame) api.Answer {
	stop := message.Unstated
	for _, f := range frames {
		for _, e := range f.Events {
			if e.Kind == message.Stops && e.Stop != message.Unstated {
				stop = e.Stop
			}
		}
	}
	var a api.Answer
	blocks := d.Assemble(frames)
	for _, raw := range d.WriteSaid(blocks) {
		m, err := dialect.Parse(raw)
		if err != nil {
			continue // only a faulty server sends that
		}
		for _, p := range m.Pieces() {
			if p.Kind == message.TextPiece {
				a.Text += p.Text
			}
			a.Reasoned = a.Reasoned || p.Kind == message.ThinkingPiece
		}
	}
	a = a.Stopped(stop)
	a.Called = a.Called || slices.ContainsFunc(blocks, isCall)
	a.CutOff = a.CutOff || stop == message.Unstated // the stream broke off
	return a
}
