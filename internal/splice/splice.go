// Package splice makes one reply for the agent out of several from the provider,
// and keeps pleat's own calls out of it. It has no I/O or clock.
//
// Each of the provider's replies is a part. Its frames go through [Reply.Take],
// and then the caller either goes on with another part or ends the reply.
package splice

import (
	"bytes"
	"slices"

	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/message"
)

// A Reply is the one that the agent gets.
type Reply struct {
	dialect api.Dialect
	// tools names pleat's own.
	tools    []string
	streamed bool

	// shown and output are what earlier parts gave the agent, and what they cost.
	shown  []api.Block
	output int
	// altered is set once the agent's reply differs from the provider's. Until then frames pass as they came.
	altered bool

	stream stream
	part   part
	last   lastPart
}

// A lastPart is how the part before this one ended. Its end serves if no other comes.
type lastPart struct {
	ending []api.Frame
	whole  []byte
	usage  api.Usage
}

// A part is what has arrived of one of the provider's replies.
type part struct {
	frames []api.Frame
	// whole is its body, if it is not streamed.
	whole []byte
	stop  message.Stop
	final bool

	// held is what the agent cannot have yet, in order.
	held []heldFrame
	// open has the blocks by the provider's numbers, and undecided those that may yet be pleat's.
	open      map[int]*block
	undecided []*block
}

// New returns a reply that hides the calls of those tools.
func New(d api.Dialect, tools []string, streamed bool) *Reply {
	return &Reply{dialect: d, tools: tools, streamed: streamed, stream: stream{encoder: d.NewEncoder()}}
}

// Altered reports whether any call of pleat's has come.
func (r *Reply) Altered() bool { return r.altered }

// Holding reports whether the agent hears nothing of what is arriving.
func (r *Reply) Holding() bool { return len(r.part.held) > 0 }

// Complete reports whether the part has come to its end, and was not broken off.
func (r *Reply) Complete() bool { return r.part.final || r.part.stop != message.Unstated }

// Take reads a frame, and returns what the agent can have now. The end of a part is held back.
func (r *Reply) Take(f api.Frame) []byte {
	f = r.unannounced(f)
	r.part.final = r.part.final || f.Stage == api.Final
	switch {
	case r.streamed:
		return r.takeEvent(f)
	case f.Stage != api.Final && r.altered:
		return nil // a piece of a later part, which only its whole can add to
	case f.Stage != api.Final:
		return f.Raw
	}
	r.part.whole = f.Raw
	if r.namedIn(f.Raw) {
		r.altered = r.altered || len(r.Part().Calls) > 0
	}
	return nil
}

func (r *Reply) namedIn(data []byte) bool {
	return slices.ContainsFunc(r.tools, func(tool string) bool { return bytes.Contains(data, []byte(tool)) })
}

// unannounced takes pleat's tools out of a frame that repeats those of its request.
func (r *Reply) unannounced(f api.Frame) api.Frame {
	switch {
	case f.Stage == api.Content || !r.namedIn(f.Raw):
	case !r.streamed:
		f.Raw = r.dialect.Unannounce(f.Raw, r.tools)
	default:
		if data := r.dialect.Unannounce(f.Data, r.tools); len(data) < len(f.Data) {
			f.Data, f.Raw = data, api.AppendEvent(nil, f.Name, data)
		}
	}
	return f
}

// A Part is one of the provider's replies, once it is complete.
type Part struct {
	// Blocks is all that the model said, and Shown what the agent gets of it.
	Blocks, Shown []api.Block
	// Calls are pleat's, and AgentCalls counts the others.
	Calls      []api.Block
	AgentCalls int
	Stop       message.Stop
}

// Part returns the part that has arrived.
func (r *Reply) Part() Part {
	p := Part{Stop: r.part.stop}
	if r.streamed {
		p.Blocks = r.dialect.Assemble(r.part.frames)
	} else {
		p.Blocks, p.Stop = r.dialect.ReadBlocks(r.part.whole)
	}
	hidden := false
	for _, b := range slices.Backward(p.Blocks) {
		if !r.needsSuccessor(b.Holds) {
			hidden = r.Own(b)
		}
		switch {
		case r.Own(b):
			p.Calls = append(p.Calls, b)
		case b.Holds == message.CallPiece:
			p.AgentCalls++
		}
		if !hidden {
			p.Shown = append(p.Shown, b)
		}
	}
	slices.Reverse(p.Calls)
	slices.Reverse(p.Shown)
	return p
}

// Own reports whether a block is a call of pleat's.
func (r *Reply) Own(b api.Block) bool {
	return b.Holds == message.CallPiece && slices.Contains(r.tools, b.Name)
}

// needsSuccessor reports whether such a block is valid only with the one after it.
func (r *Reply) needsSuccessor(holds message.Kind) bool {
	return holds == message.ThinkingPiece && r.dialect.Format().Placement().ItemReplies
}

// Shown returns what the agent gets of the earlier parts and of this one.
func (r *Reply) Shown(p Part) []api.Block { return slices.Concat(r.shown, p.Shown) }

// Output returns the tokens that the earlier parts took.
func (r *Reply) Output() int { return r.output }

// Continue puts a part behind the agent without its end, and returns what is left to send of it.
func (r *Reply) Continue(p Part, usage api.Usage) []byte {
	r.shown = r.Shown(p)
	r.output += usage.Output
	out, ending := r.releaseContent()
	r.last = lastPart{ending, r.part.whole, usage}
	r.stream.opened = r.stream.begun
	r.part = part{}
	return out
}

// End returns the rest of the reply, whose last part is p. The remark, unless
// empty, is pleat's own last word.
func (r *Reply) End(p Part, usage api.Usage, remark api.Remark) []byte {
	usage.Output += r.output
	end := api.Ending{Usage: usage, Finished: p.AgentCalls == 0 && len(p.Calls) > 0 && p.Stop != message.CutOff && p.Stop != message.Refused}
	if r.streamed {
		out, ending := r.releaseContent()
		return r.endStream(out, ending, end, remark)
	}
	return r.endWhole(r.part.whole, r.Shown(p), end, remark)
}

// Abandon ends the reply with a remark, where the part that was to follow never began.
func (r *Reply) Abandon(remark api.Remark) []byte {
	end := api.Ending{Usage: r.last.usage, Finished: true}
	end.Usage.Output = r.output
	if r.streamed {
		return r.endStream(nil, r.last.ending, end, remark)
	}
	return r.endWhole(r.last.whole, r.shown, end, remark)
}

func (r *Reply) endWhole(body []byte, blocks []api.Block, end api.Ending, remark api.Remark) []byte {
	if remark.Text != "" {
		blocks = append(slices.Clip(blocks), r.dialect.TextBlock(remark))
	}
	return r.dialect.WriteWhole(body, blocks, end)
}

// Release returns all that is held of a part, as it is to be shown. It is for a
// reply that was not altered, and for one that breaks off.
func (r *Reply) Release() []byte {
	if !r.streamed {
		return r.part.whole
	}
	r.decideAll()
	var out []byte
	for _, h := range r.part.held {
		if !r.altered || !h.ends() {
			out = r.forward(out, h)
		}
	}
	r.part.held = nil
	return out
}

// Fail returns the provider's failure as the end of a stream.
func (r *Reply) Fail(f api.Frame) []byte {
	out := r.Release()
	f = r.unannounced(f)
	if !r.altered || len(f.Data) == 0 {
		return append(out, f.Raw...)
	}
	f.Ending = &api.Ending{Usage: api.Usage{Output: r.output}}
	return r.write(out, f)
}

// KeepAlive returns what tells the agent that its reply goes on.
func (r *Reply) KeepAlive() []byte {
	if !r.streamed {
		return []byte("\n")
	}
	return r.stream.encoder.KeepAlive(nil)
}
