package loop

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/lab/sim/stage"
	"github.com/pleat/pleat/internal/lab/sim/trace"
)

const (
	smallRoundTokens = 100
	// maxFillRounds ends a Fill that no refold does.
	maxFillRounds = 200
	// trimmedBytes is what Shorten leaves of each end of a result.
	trimmedBytes = 100
)

// Work is a reply with calls, and their results.
type Work struct {
	stage.Round
	// Denied has the agent's policy refuse the calls.
	Denied bool `json:"denied,omitzero"`
}

func (s Work) play(w *world) { w.work(s.Round, s.Denied) }

// Fill is Work until there has been a refold.
type Fill struct{ stage.Round }

func (s Fill) play(w *world) {
	for range maxFillRounds {
		w.work(s.Round, false)
		if v := w.instance().view; v == nil || v.Refolded || w.run.Violation != nil {
			return
		}
	}
}

// Say ends the model's turn, and has the user make a new request of that many tokens.
type Say struct {
	Tokens int          `json:"tokens"`
	Script stage.Script `json:"script,omitzero"`
}

func (s Say) play(w *world) {
	w.converse(fmt.Sprint("Next is part ", w.rand.Uint32(), "."), " "+s.Script.Text(w.rand, s.Tokens))
}

// Rule has the user say, once, something that has to stay in view. Unless it is Pinned, that is up to the record.
type Rule struct {
	Pinned bool `json:"pinned,omitzero"`
}

func (s Rule) play(w *world) {
	rule := fmt.Sprint("Never commit to the release-", w.rand.Uint32(), " branch.")
	if s.Pinned {
		// The brief quotes a bare rule too. Only a pin keeps the whole message as it was laid out.
		rule = fmt.Sprint(PinMark, " ", rule, "\n\nAs the log has it:\n\n```\npush ", w.rand.Uint32(), "\n    rejected\n```")
	}
	if c := w.conversation(); w.converse(rule, "") {
		c.kept, c.pinTokens = append(slices.Clip(c.kept), rule), c.pinTokens+fake.Count(rule)
	}
}

// Screenshot has the user show a picture that is cheap as an image, and larger than any window as text.
type Screenshot struct{}

var screenshotURL = sync.OnceValue(func() string {
	const side, fileBytes = 336, 40 << 10
	var file bytes.Buffer
	_ = png.Encode(&file, image.NewGray(image.Rect(0, 0, side, side))) // a buffer does not fail
	for i := file.Len(); i < fileBytes; i++ {
		file.WriteByte(byte(i * i >> 3))
	}
	return "data:image/png;base64," + base64.StdEncoding.EncodeToString(file.Bytes())
})

func (Screenshot) play(w *world) {
	w.converse(fmt.Sprint("What is wrong on screen ", w.rand.Uint32(), "?"), "", fake.Block{Kind: fake.Image, Text: screenshotURL()})
}

// Abort has the user interrupt a call, which never gets its result. It needs a Lenient provider.
type Abort struct{}

func (Abort) play(w *world) {
	if _, ok := w.ask(stage.Round{}.Reply(w.rand, toolName, w.Thinks)); ok {
		w.say(fmt.Sprint("Stop, and try file ", w.rand.Uint32(), "."), "")
	}
}

// Remind adds a system message behind a round. It is not for Anthropic, nor for an Alternating provider.
type Remind struct{}

func (Remind) play(w *world) {
	w.add(fake.Say(fake.System, fmt.Sprint("Reminder ", w.rand.Uint32(), ": be brief.")))
}

// Backlog adds rounds that pleat has never seen, as when an old session is taken up.
type Backlog struct {
	Rounds int `json:"rounds"`
	stage.Round
}

func (s Backlog) play(w *world) {
	for range s.Rounds {
		id := fmt.Sprint("call_old_", w.rand.Uint64())
		call := fake.Block{Kind: fake.ToolCall, ID: id, Name: toolName, Text: s.Reply(w.rand, toolName, false).Calls[0].Arguments}
		if w.API == fake.Google {
			call.Signature = fake.UncheckedSignature
		}
		reply := fake.Message{Role: fake.Assistant, Blocks: []fake.Block{call}}
		w.add(reply, fake.Results(reply, func(fake.Block) string { return w.shown(s.Run(w.rand, id)) }))
	}
}

// Rewrite clears the oldest result that is still whole, unless it is the newest.
type Rewrite struct{}

func (Rewrite) play(w *world) {
	c := w.conversation()
	i := slices.IndexFunc(c.history, func(m fake.Message) bool {
		return m.Blocks[0].Kind == fake.ToolResult && m.Blocks[0].Text != trace.ShortenedMark
	})
	if i < 0 || i >= len(c.history)-1 {
		return
	}
	c.history = slices.Clone(c.history)
	c.history[i].Blocks = slices.Clone(c.history[i].Blocks)
	c.history[i].Blocks[0].Text = trace.ShortenedMark
	w.rewrote(c)
	w.change(trace.Rewrite)
}

// Shorten cuts the middle out of every long result but the newest, all at once.
type Shorten struct{}

func (Shorten) play(w *world) {
	c := w.conversation()
	c.history = slices.Clone(c.history)
	for i := range c.history[:len(c.history)-1] {
		blocks := slices.Clone(c.history[i].Blocks)
		for n, b := range blocks {
			if b.Kind == fake.ToolResult && len(b.Text) > 3*trimmedBytes {
				ends := b.Text[:trimmedBytes] + "\n... " + trace.ShortenedMark + " ...\n" + b.Text[len(b.Text)-trimmedBytes:]
				blocks[n].Text = strings.ToValidUTF8(ends, "")
				w.rewrote(c)
			}
		}
		c.history[i].Blocks = blocks
	}
	w.change(trace.Rewrite)
}

// Rewind goes back by that many requests, as far as there are any.
type Rewind struct {
	Requests int `json:"requests"`
}

func (s Rewind) play(w *world) {
	if c := w.conversation(); len(c.earlier) > 0 {
		at := max(len(c.earlier)-s.Requests, 0)
		c.moment, c.earlier = c.earlier[at], c.earlier[:at]
		c.history = slices.Clone(c.history)
		w.change(trace.Rewind)
	}
}

// Crash kills the instance with all that it was doing. Only the store is left.
type Crash struct{}

func (Crash) play(w *world) {
	if w.instances[0] != nil {
		w.instances[0].kill()
	}
	w.instances[0] = nil
	w.change(trace.Crash)
}

// Switch changes to the other model, conversation or instance.
type Switch struct {
	To trace.Change `json:"to"`
}

func (s Switch) play(w *world) {
	switch w.change(s.To); s.To {
	case trace.OtherModel:
		w.model = 1 - w.model
	case trace.OtherConversation:
		slices.Reverse(w.conversations[:])
	case trace.OtherInstance:
		slices.Reverse(w.instances[:])
	}
}

// Reprompt replaces the system prompt.
type Reprompt struct {
	Tokens int `json:"tokens"`
}

func (s Reprompt) play(w *world) {
	w.change(trace.OtherPrompt)
	w.buildPrompt(s.Tokens)
}

// Fault fails the provider's next call, or with AtRefold the first after one.
type Fault struct {
	Fault    fake.Fault `json:"fault"`
	AtRefold bool       `json:"at_refold,omitzero"`
}

func (s Fault) play(w *world) { w.faults = append(w.faults, s) }

// Overtake has the agent's next step come while a summary is being stored. It is not for a pleat that waits.
type Overtake struct{}

func (Overtake) play(w *world) { w.store.overtake = true }

// Idle lets time pass.
type Idle struct {
	Minutes int `json:"minutes"`
}

func (s Idle) play(w *world) { w.pass(time.Duration(s.Minutes) * time.Minute) }

// Calm ends all faults, and waits until pleat has forgotten what they taught it.
type Calm struct{}

func (Calm) play(w *world) {
	w.faults, w.store.fault, w.store.overtake, w.decision, w.calm = nil, StoreFault{}, false, Pass, true
	w.summarizer.behaviour, w.nextLook = Healthy, nil
	w.pass(day + time.Hour)
	w.run.Emit(&trace.WorldChanged{Change: trace.Calm})
}
