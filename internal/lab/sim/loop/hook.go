package loop

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/lab/sim/trace"
	"github.com/pleat/pleat/internal/message"
)

// A Decision is what the scripted hook does with a conversation.
type Decision string

// The decisions.
const (
	Pass Decision = "pass"
	// Trim drops the oldest rounds behind the task, several at a time, and Slide one at each step.
	Trim  Decision = "trim"
	Slide Decision = "slide"
	// Inflate adds a note that is larger than the budget.
	Inflate Decision = "inflate"
	// Orphan drops a call and leaves its result.
	Orphan Decision = "orphan"
	Fail   Decision = "fail"
)

// keptRounds is the least that Trim and Slide leave.
const keptRounds = 6

// Decide changes what the hook does from now on.
type Decide struct {
	Decision Decision `json:"decision"`
}

func (d Decide) play(w *world) { w.decision = d.Decision }

func (w *world) hook(_ context.Context, r engine.HookRequest) (compacted []*message.Message, err error) {
	e := &trace.PreStepCalled{Messages: len(r.Messages), Decision: string(w.decision)}
	defer w.run.Emit(e)
	for _, m := range r.Messages {
		if m.Role == message.System {
			e.System++
		}
	}
	switch w.decision {
	case Trim:
		compacted = trim(r.Messages, keptRounds)
	case Slide:
		compacted = trim(r.Messages, 1)
	case Inflate:
		compacted = slices.Insert(r.Messages, 1, message.UserText(r.Format, "Notes:"+strings.Repeat(" more", w.Windows[0])))
	case Orphan:
		if i := slices.IndexFunc(r.Messages, func(m *message.Message) bool { return m.Has(message.Call) }); i >= 0 {
			e.Unsound = true
			return slices.Delete(r.Messages, i, i+1), nil
		}
	case Fail:
		e.Unsound = true
		return nil, errors.New("the hook's own model is down")
	}
	if compacted != nil {
		e.Result, err = Read(w.stage.Provider, w.API, compacted)
		w.fail(err)
	}
	return compacted, err
}

// Read returns pleat's messages as a provider reads them.
func Read(p *fake.Provider, api fake.API, messages []*message.Message) (trace.Transcript, error) {
	read, err := p.ReadMessages(api, message.AppendArray(nil, messages))
	return trace.Parts(read), err
}

// trim drops replies, with what follows each, in multiples of stride. It returns nil if there are too few.
func trim(messages []*message.Message, stride int) []*message.Message {
	replies := slices.DeleteFunc(message.Rounds(messages), func(i int) bool { return i == len(messages) || messages[i].Role != message.Assistant })
	dropped := (len(replies) - keptRounds) / stride * stride
	if dropped <= 0 {
		return nil
	}
	return slices.Delete(messages, 1, replies[dropped])
}
