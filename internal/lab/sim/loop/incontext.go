package loop

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/lab/sim/trace"
	"github.com/pleat/pleat/internal/produce"
	"github.com/pleat/pleat/internal/summarize"
)

// askedPart finds the tag and the size of each part that the instruction for a note asks for.
var askedPart = regexp.MustCompile(`<(\w+)>…</\w+>, in at most \d+ words \((\d+) tokens\)`)

// ownModel has the provider write notes in context, and leaves excerpts to the scripted summarizer.
type ownModel struct {
	*summarizer
	produce.Repeater
}

// summarizers returns what gives each request of one instance its summarizer.
func (w *world) summarizers() func(summarize.Caller) produce.Summarizer {
	client, _ := summarize.New(summarize.Config{Model: summarize.SameModel}) // only a URL can be wrong
	return func(c summarize.Caller) produce.Summarizer {
		if !w.InContext {
			return w.summarizer
		}
		c.Transport = w.stage // a note is no round of a reply
		return ownModel{w.summarizer, client.For(c).(produce.Repeater)}
	}
}

// askedParts returns what a request for a note asks for, or nil for any other request.
func askedParts(r *fake.Request) [][]string {
	if len(r.Messages) == 0 {
		return nil
	}
	return askedPart.FindAllStringSubmatch(r.Messages[len(r.Messages)-1].Text(), -1)
}

// note answers a request for one, as the summarizer now behaves.
func (s *summarizer) note(r *fake.Request) fake.Reply {
	s.world.stage.Clock.Spend(usualDelay)
	switch s.behaviour {
	case Refusing:
		return fake.Reply{Text: "I'm sorry, but I can't write " + unfitMark + "."}
	case Empty:
		return fake.Reply{Text: "<notes></notes><state>" + unfitMark + "</state>"}
	case Slow:
		s.world.stage.Clock.Spend(produce.DefaultDeadline)
	default:
	}
	var seen, reply strings.Builder
	for _, m := range r.Messages {
		seen.WriteString(m.Text())
	}
	for _, part := range askedParts(r) {
		tokens, _ := strconv.Atoi(part[2]) // it is digits
		fmt.Fprintf(&reply, "<%s>%s</%[1]s>\n", part[1], s.write(part[1]+seen.String(), tokens))
	}
	return fake.Reply{Text: reply.String()}
}

// recordNote records a call if it asked for a note, and reports whether it did.
func (w *world) recordNote(c *fake.Call) bool {
	if !w.InContext || askedParts(c.Request) == nil {
		return false
	}
	e := &trace.SummaryRequested{
		Tokens: c.Usage.Input, Window: w.Windows[w.model], Behaviour: string(w.summarizer.behaviour),
		InContext: true, Unfit: w.summarizer.behaviour == Refusing || w.summarizer.behaviour == Empty,
	}
	if err := c.Err(); err != nil {
		e.Refusal = err.Error()
	}
	if w.Cache && !w.calm { // the calm begins with a pause that outlasts the cache
		e.Uncached = c.Usage.Input - c.Usage.CacheRead
	}
	w.run.Emit(e)
	return true
}
