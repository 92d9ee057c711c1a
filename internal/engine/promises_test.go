package engine

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/lab/messagetest"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/produce"
)

// TestPromises plays generated conversations under generated settings, with
// restarts and moving cache marks. PLEAT_TEST_SEEDS asks for more of them.
func TestPromises(t *testing.T) {
	seeds, err := strconv.Atoi(os.Getenv("PLEAT_TEST_SEEDS"))
	if err != nil {
		seeds = 8
	}
	for _, format := range formats {
		for seed := range seeds {
			t.Run(fmt.Sprint(format, "/", seed), func(t *testing.T) {
				t.Parallel()
				playSeed(t, format, rand.New(rand.NewPCG(uint64(seed), uint64(len(format.String())))))
			})
		}
	}
}

func playSeed(t *testing.T, format message.Format, random *rand.Rand) {
	budget := []int{2000, 3000, 5000, 9000}[random.IntN(4)]
	config := Config{Settings: fold.Settings{
		Head: []int{0, 0, -1}[random.IntN(3)], Chunk: []int{0, 0, 900}[random.IntN(3)],
		MergeThreshold: []int{0, 3}[random.IntN(2)], LowWater: []float64{0, 0, 0.25, 0.6}[random.IntN(4)],
	}}
	history := messagetest.Conversation(random, format, messagetest.Options{
		Messages: 150, Tokens: 30 + random.IntN(90), Aborts: random.IntN(3) == 0, Compactions: random.IntN(4) == 0,
	})
	summarizer, folding := []produce.Summarizer{nil, healthy, dead}[random.IntN(3)], false
	whole, named := newRig(t, format, budget, config), newRig(t, format, budget, config)
	if summarizer != nil {
		whole.request.Summarizer = summarizerFunc(func(r produce.Request) (string, error) {
			if folding {
				t.Error("prompt: a request waited for the summarizer")
			}
			return summarizer.Summarize(t.Context(), r)
		})
	}

	c, appended, marking := newChecker(whole), 0, random.IntN(2) == 0
	for at := 1; at <= len(history); at++ {
		if at < len(history) && (history[at].Role != message.Assistant || history[at-1].Role == message.Assistant) {
			continue
		}
		request := slices.Clone(history[:at])
		if marking {
			request[at-1] = messagetest.Marked(format, request[at-1])
		}
		folding = true
		view, err := whole.try(request)
		if folding = false; errors.As(err, new(*fold.TooLargeError)) && unfoldable(request) > budget*2/3 {
			return
		} else if err != nil {
			t.Fatalf("at %d: %v", at, err)
		}
		c.check(request, view)
		c.wrote(history[at:])

		if summarizer == nil && !marking {
			must(named.Append(t.Context(), "n", request[appended:at]))
			other := must(named.View(t.Context(), "n", named.request))
			if appended = at; !sameBytes(other.Messages, view.Messages) {
				t.Fatalf("at %d: a named conversation got another view than its whole history", at)
			}
		}
		whole.clock.Advance(time.Duration(random.IntN(60)) * time.Second)
		if random.IntN(8) == 0 {
			[]*rig{whole, named}[random.IntN(2)].restart()
		}
	}
	if c.refolds == 0 && c.peak > budget {
		t.Errorf("a history of %d tokens was never refolded", c.peak)
	}
}

// unfoldable is the size of what no view can do without.
func unfoldable(history []*message.Message) (tokens int) {
	for _, m := range history {
		if m.Has(message.Lasting) || m.Role == message.System {
			tokens += m.Tokens()
		}
	}
	return tokens
}

// A checker holds the views of one conversation to the promises, from their bytes and the store alone.
// It is independent of the simulator's invariants on purpose: those need a provider to accept the
// history, and these histories have compactions, lasting items and fields that the fake never writes.
type checker struct {
	*rig
	previous      []*message.Message
	refolds, peak int
	// signed tells what came before each thinking block when it was written.
	signed map[string]signing
	// fresh is the thinking that was written under the previous view.
	fresh []string
}

type signing struct {
	prefix      string
	predecessor string
}

func newChecker(r *rig) *checker { return &checker{rig: r, signed: map[string]signing{}} }

var (
	handlePattern    = regexp.MustCompile(`pleat:[a-z0-9]{16,}`)
	signaturePattern = regexp.MustCompile(`"(?:signature|encrypted_content|data)":"([^"]+)"`)
)

func signatureOf(m *message.Message) string {
	if match := signaturePattern.FindSubmatch(m.Raw); match != nil && m.Has(message.Thinking) {
		return string(match[1])
	}
	return ""
}

// walk calls visit with each thinking block's signing, and returns that for one written after the view.
func walk(view []*message.Message, visit func(signature string, s signing)) signing {
	var now signing
	var prefix ident.ID
	for i, m := range view {
		if m.Role == message.Assistant && (i == 0 || view[i-1].Role != message.Assistant) {
			now.prefix = prefix.String()
		}
		if signature := signatureOf(m); signature != "" {
			visit(signature, now)
			now.predecessor = signature
		}
		if bare := m.WithoutThinking(); bare != nil {
			prefix = prefix.Chain(bare.ID)
		}
	}
	return signing{prefix.String(), now.predecessor}
}

// wrote takes the reply to the last view, which opens rest.
func (c *checker) wrote(rest []*message.Message) {
	s := walk(c.previous, func(string, signing) {})
	c.fresh = nil
	for _, m := range rest {
		if m.Role != message.Assistant {
			break
		}
		if signature := signatureOf(m); signature != "" {
			c.signed[signature], c.fresh = s, append(c.fresh, signature)
			s.predecessor = signature
		}
	}
}

func (c *checker) check(history []*message.Message, v *View) {
	c.t.Helper()
	view := make([]*message.Message, len(v.Messages))
	for i, m := range v.Messages {
		view[i] = must(dialect.Parse(m.Raw))
	}
	c.peak = max(c.peak, sizeOf(history))
	if v.Refolded {
		c.refolds++
	}
	for promise, broken := range map[string]string{
		"fits": c.fits(view), "valid": c.valid(history, view, v), "lossless": c.lossless(history, view), "stable": c.stable(history, view, v),
	} {
		if broken != "" {
			c.t.Fatalf("at %d: %s: %s\nplan: %v\nhistory: %s\nview: %s", len(history), promise, broken, v.Plan, roles(history), roles(view))
		}
	}
	c.previous = view
}

func roles(messages []*message.Message) string {
	var b strings.Builder
	for _, m := range messages {
		b.WriteByte(map[message.Role]byte{message.System: 'S', message.User: 'U', message.Assistant: 'A', message.Tool: 'T'}[m.Role])
	}
	return b.String()
}

// sizeOf counts as a provider does, which ignores the messages before a compaction block.
func sizeOf(view []*message.Message) (tokens int) {
	lead, body := splitLead(view)
	for _, m := range body {
		if m.Has(message.Compaction) {
			tokens = 0
		}
		tokens += m.Tokens()
	}
	for _, m := range lead {
		tokens += m.Tokens()
	}
	return tokens
}

func (c *checker) fits(view []*message.Message) string {
	if size := sizeOf(view); size > c.request.Budget {
		return fmt.Sprint(size, " tokens")
	}
	return ""
}

func (c *checker) valid(history, view []*message.Message, v *View) (broken string) {
	inherited := message.Faults(history)
	for _, fault := range message.Faults(view) {
		if !slices.Contains(inherited, fault) {
			return fault.String()
		}
	}
	var kept []string
	walk(view, func(signature string, now signing) {
		then := c.signed[signature]
		if kept = append(kept, signature); now.prefix != then.prefix || now.predecessor != "" && now.predecessor != then.predecessor {
			broken = "stale thinking"
		}
	})
	if !v.Refolded && slices.ContainsFunc(c.fresh, func(s string) bool { return !slices.Contains(kept, s) }) &&
		!slices.ContainsFunc(view[min(len(c.previous), len(view)):], func(m *message.Message) bool {
			return m.Role == message.Assistant && handlePattern.Match(m.Raw)
		}) {
		broken = "valid thinking was dropped"
	}
	for i, m := range history {
		restated := m.Subject() != "" && slices.ContainsFunc(history[i+1:], func(later *message.Message) bool { return later.Subject() == m.Subject() })
		if m.Has(message.Lasting) && !restated && !slices.ContainsFunc(view, func(shown *message.Message) bool {
			return shown.ID == m.ID || shown.ID == m.WithoutThinking().ID
		}) {
			broken = "a lasting item is missing"
		}
	}
	return broken
}

// lossless wants a handle that is narrower than the cut's for each message that is not shown.
func (c *checker) lossless(history, view []*message.Message) string {
	text, reached := textOf(view), map[ident.ID]bool{}
	var open func(id ident.ID) bool
	open = func(id ident.ID) bool {
		for _, n := range must(c.store.Nodes(c.t.Context(), []ident.ID{id})) {
			return !slices.ContainsFunc(n.Members, func(member ident.ID) bool { return !open(member) })
		}
		_, err := c.store.Messages(c.t.Context(), []ident.ID{id})
		reached[id] = err == nil
		return err == nil
	}
	for _, handle := range handlePattern.FindAllString(text, -1) {
		id := must(ident.Parse(handle))
		if record, err := c.store.Cut(c.t.Context(), id); err == nil {
			cut := must(DecodeCut(record))
			_, ids, _ := c.store.Transcript(c.t.Context(), record.History, 0)
			if cut.Outro != "" {
				ids = ids[:cut.Anchor.From]
			}
			for _, id := range ids {
				open(id)
			}
		} else if !open(id) {
			return handle + " dangles"
		}
	}
	for _, m := range view {
		reached[m.ID] = true
	}
	for i, m := range history {
		bare := m.WithoutThinking()
		if reached[m.ID] || bare == nil || reached[bare.ID] {
			continue
		}
		if m.Role != message.User || slices.ContainsFunc(m.Pieces(), func(p message.Piece) bool { return !strings.Contains(text, p.Text) }) {
			return fmt.Sprintf("message %d is out of reach: %.200s", i, m.Raw)
		}
	}
	return ""
}

func (c *checker) stable(history, view []*message.Message, v *View) string {
	sameID := func(a, b *message.Message) bool { return a.ID == b.ID }
	switch {
	case c.peak <= c.request.Budget && (!v.Unchanged || !sameBytes(history, view)):
		return "a history that fits was changed"
	case !v.Refolded && !slices.EqualFunc(c.previous, view[:min(len(view), len(c.previous))], sameID):
		return "the view changed without a refold"
	}
	return ""
}
