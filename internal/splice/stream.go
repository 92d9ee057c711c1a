package splice

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/message"
)

// A stream is what the agent has had so far.
type stream struct {
	encoder api.Encoder
	// unseen lists the frames that passed as they came, which the encoder has yet to learn of.
	unseen []api.Frame
	// id is the reply's, and blocks the number of its next block.
	id     string
	blocks int
	// begun is set once anything has been sent, and opened once that was in an earlier part.
	begun, opened bool
}

type block struct {
	holds message.Kind
	name  string
	// hidden is known once the block is decided.
	decided, hidden bool
	number          int
}

// A heldFrame has the block of each of its events, or nil.
type heldFrame struct {
	api.Frame
	blocks []*block
}

// ends reports whether the frame belongs to the end of its part.
func (h heldFrame) ends() bool {
	// Some servers put usage in every chunk, which then ends nothing.
	return h.Stage == api.Final || slices.ContainsFunc(h.Events, func(e message.Event) bool {
		return e.Kind == message.Stops && (e.Stop != message.Unstated || len(h.Events) == 1)
	})
}

func (h heldFrame) waits() bool {
	return h.ends() || slices.ContainsFunc(h.blocks, func(b *block) bool { return b != nil && !b.decided })
}

func (r *Reply) takeEvent(f api.Frame) (out []byte) {
	p := &r.part
	switch {
	case f.Stage == api.Idle, len(f.Data) == 0:
		return f.Raw
	case f.Stage == api.Opening && r.stream.opened:
		return nil
	}
	r.stream.id = cmp.Or(r.stream.id, f.ID)
	h := heldFrame{Frame: f}
	h.Raw = slices.Clone(f.Raw)
	for _, e := range f.Events {
		h.blocks = append(h.blocks, r.read(e))
	}
	f.Raw = nil
	p.frames = append(p.frames, f)
	p.held = append(p.held, h)
	for len(p.held) > 0 && !p.held[0].waits() {
		out = r.forward(out, p.held[0])
		p.held = p.held[1:]
	}
	return out
}

// read returns the block that an event is about, and decides what that settles.
func (r *Reply) read(e message.Event) *block {
	p := &r.part
	if e.Kind == message.Stops {
		p.stop = cmp.Or(e.Stop, p.stop)
		if e.Stop != message.Unstated {
			r.decideAll()
		}
		return nil
	}
	if e.Kind == message.BlockStarts {
		if n := len(p.undecided); n > 0 && p.undecided[n-1].holds == message.CallPiece {
			r.decideAll()
		}
		if p.open == nil {
			p.open = map[int]*block{}
		}
		p.open[e.Block] = &block{holds: e.Holds}
		p.undecided = append(p.undecided, p.open[e.Block])
	}
	b := p.open[e.Block]
	if b == nil || b.decided || r.needsSuccessor(b.holds) {
		return b
	}
	// A call's name may come in pieces, ahead of its arguments.
	b.name += e.Name
	growing := e.Kind == message.BlockStarts || e.Name != ""
	unfinished := slices.ContainsFunc(r.tools, func(tool string) bool { return tool != b.name && strings.HasPrefix(tool, b.name) })
	if b.holds != message.CallPiece || !growing || !unfinished {
		r.decideAll()
	}
	return b
}

// decideAll settles the newest block by its name, and with it the reasoning that it succeeds.
func (r *Reply) decideAll() {
	undecided := r.part.undecided
	if len(undecided) == 0 {
		return
	}
	newest := undecided[len(undecided)-1]
	hidden := r.Own(api.Block{Holds: newest.holds, Name: newest.name})
	for _, b := range undecided {
		b.decided, b.hidden = true, hidden
	}
	r.altered = r.altered || hidden
	r.part.undecided = nil
}

// forward appends what the agent may see of a frame.
func (r *Reply) forward(dst []byte, h heldFrame) []byte {
	f := r.renumber(h)
	switch {
	case !r.altered:
		r.stream.begun = true
		dst = append(dst, f.Raw...)
		f.Raw = nil
		r.stream.unseen = append(r.stream.unseen, f)
		return dst
	case len(f.Events) == 0 && len(h.Events) > 0:
		r.withhold(f)
		return dst
	}
	return r.write(dst, f)
}

func (r *Reply) withhold(f api.Frame) {
	if w, ok := r.stream.encoder.(api.Withholder); ok {
		f.ID = r.stream.id
		w.Withhold(f)
	}
}

// renumber returns a frame without the events of hidden blocks, and with the agent's numbers for the others.
func (r *Reply) renumber(h heldFrame) api.Frame {
	f := h.Frame
	f.Events = nil
	for i, e := range h.Events {
		b := h.blocks[i]
		switch {
		case b == nil:
		case b.hidden:
			continue
		case e.Kind == message.BlockStarts:
			b.number = r.stream.blocks
			if !r.altered {
				b.number = e.Block
			}
			r.stream.blocks = max(r.stream.blocks, b.number+1)
			fallthrough
		default:
			e.Block = b.number
		}
		f.Events = append(f.Events, e)
	}
	return f
}

func (r *Reply) write(dst []byte, f api.Frame) []byte {
	r.catchUp()
	r.stream.begun = true
	if f.ID != "" {
		f.ID = r.stream.id
	}
	return r.stream.encoder.Write(dst, f)
}

func (r *Reply) catchUp() {
	for _, f := range r.stream.unseen {
		r.stream.encoder.Write(nil, f)
	}
	r.stream.unseen = nil
}

// releaseContent returns what the held frames add to the reply, and apart from that how they end it.
func (r *Reply) releaseContent() (out []byte, ending []api.Frame) {
	r.decideAll()
	for _, h := range r.part.held {
		if !h.ends() {
			out = r.forward(out, h)
			continue
		}
		// One frame may hold the last words and the stop.
		content, end := r.renumber(h), h.Frame
		isStop := func(e message.Event) bool { return e.Kind == message.Stops }
		content.Events = slices.DeleteFunc(content.Events, isStop)
		if len(content.Events) > 0 {
			out = r.write(out, content)
		} else {
			r.withhold(content)
		}
		end.Events = slices.DeleteFunc(slices.Clone(h.Events), func(e message.Event) bool { return !isStop(e) })
		ending = append(ending, end)
	}
	r.part.held = nil
	return out, ending
}

func (r *Reply) endStream(dst []byte, ending []api.Frame, end api.Ending, remark api.Remark) []byte {
	if remark.Text != "" {
		r.catchUp()
		dst = r.stream.encoder.Say(dst, r.stream.blocks, remark)
	}
	for _, f := range ending {
		f.Ending = &end
		dst = r.write(dst, f)
	}
	return dst
}
