package messagetest

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"math/rand/v2"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/message"
)

// Options shape a conversation. The zero value gives a short one with every
// oddity that is valid and can be folded.
type Options struct {
	// Messages is the least number of messages. Zero means 60.
	Messages int
	// Tokens is the mean size of a text or a result. Zero means 80.
	Tokens int
	// GiantTokens is the size of a rare giant result, argument or user message.
	// Zero means 60 times Tokens, and a negative size means none.
	GiantTokens int

	// Plain leaves only the user's and the assistant's texts, in turn.
	Plain bool
	// NoThinking leaves out thinking. Its signatures are random, so a provider
	// that verifies them will not accept it.
	NoThinking bool
	// NoImages leaves out pictures.
	NoImages bool
	// NoLasting leaves out later system messages and items with lasting effect,
	// which a view has to carry.
	NoLasting bool
	// NoClientFields leaves out a client's own fields, which Anthropic refuses.
	NoClientFields bool

	// Aborts adds calls that are never answered. They are the only faults.
	Aborts bool
	// Compactions adds the provider's own summaries.
	Compactions bool
}

// Conversation returns an agent's conversation that ends where the model is to
// reply. The same source of randomness gives the same conversation. Except on
// Anthropic and Gemini, it opens with a system prompt. Unknown gives a plain one.
func Conversation(r *rand.Rand, f message.Format, o Options) []*message.Message {
	o.Messages, o.Tokens = cmp.Or(o.Messages, 60), cmp.Or(o.Tokens, 80)
	o.GiantTokens = cmp.Or(o.GiantTokens, 60*o.Tokens)
	if f == dialect.Gemini {
		o.NoLasting, o.NoClientFields, o.Compactions = true, true, false
	}
	g := &generator{r: r, format: f, Options: o}
	if f != dialect.Anthropic && f != dialect.Gemini {
		g.add(System(f, "You maintain a parcel service. "+Prose(r, 20)))
	}
	g.add(User(f, g.text()))
	for len(g.messages) < o.Messages {
		if o.Plain || f == message.Unknown {
			g.add(Assistant(f, g.text()), User(f, g.text()))
		} else {
			g.step()
		}
	}
	return g.messages
}

type generator struct {
	Options
	r        *rand.Rand
	format   message.Format
	messages []*message.Message
	calls    int
}

func (g *generator) add(messages ...*message.Message) { g.messages = append(g.messages, messages...) }

func (g *generator) oneIn(n int) bool { return g.r.IntN(n) == 0 }

func (g *generator) text() string { return g.sized(1 + g.r.IntN(2*g.Tokens)) }

func (g *generator) sized(tokens int) string {
	if g.oneIn(10) {
		return CJK(g.r, tokens)
	}
	return Prose(g.r, tokens)
}

func (g *generator) maybeGiant(oneIn int) string {
	if g.GiantTokens > 0 && g.oneIn(oneIn) {
		return g.sized(g.GiantTokens)
	}
	return g.text()
}

// step adds a reply and what answers it.
func (g *generator) step() {
	g.interject()
	reply := g.thought()
	switch {
	case g.format != dialect.Chat && g.oneIn(30):
		g.add(g.serverSearch()...)
		g.userTurn()
	case g.oneIn(4):
		reply.Text = g.text()
		g.add(reply.Messages(g.format)...)
		g.userTurn()
	default:
		if g.oneIn(2) {
			reply.Text = g.sized(1 + g.r.IntN(g.Tokens))
		}
		g.toolRound(reply)
	}
}

// interject adds what may stand just ahead of a reply.
func (g *generator) interject() {
	switch {
	case g.Compactions && g.format != dialect.Chat && g.oneIn(40):
		g.add(Compaction(g.format, g.text()), User(g.format, g.text()))
	case g.NoLasting:
	case g.oneIn(50):
		g.add(System(g.format, "From here on: "+Prose(g.r, 8)))
	case g.format != dialect.Chat && g.oneIn(70):
		g.add(Lasting(g.format, fmt.Sprint("tool_", len(g.messages))))
	}
}

func (g *generator) thought() (reply Reply) {
	if g.NoThinking || g.oneIn(3) {
		return reply
	}
	if g.format == dialect.Chat || g.oneIn(2) {
		reply.Thinking = g.sized(1 + g.r.IntN(g.Tokens))
	}
	if g.format != dialect.Chat {
		reply.Signature = base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, "%x%s", g.r.Uint64(), g.text()))
	}
	return reply
}

func (g *generator) userTurn() {
	if g.format == dialect.Anthropic && !g.NoLasting && g.oneIn(8) {
		g.add(Effort([]string{"low", "high"}[g.r.IntN(2)]))
	}
	switch {
	case !g.NoImages && g.oneIn(12):
		g.add(Image(g.format, g.text(), 1+g.r.IntN(300), 1+g.r.IntN(300)))
	case g.oneIn(12):
		g.add(User(g.format, g.text()), User(g.format, g.text()))
	case !g.NoClientFields && g.oneIn(11):
		g.add(build(object{"role": "user", "content": g.text(), "x_client": object{"retries": g.r.IntN(3)}}))
	default:
		g.add(User(g.format, g.maybeGiant(50)))
	}
}

func (g *generator) toolRound(reply Reply) {
	count := 1
	if g.oneIn(4) {
		count += 1 + g.r.IntN(3)
	}
	// Anthropic refuses a reused id, and an aborted call would take another's result.
	reuse := g.format != dialect.Anthropic && g.oneIn(8)
	abort := g.Aborts && !reuse && g.oneIn(12)
	var results []Result
	for i := range count {
		g.calls++
		call := g.call(fmt.Sprint("call_", g.calls))
		if reuse {
			call.ID = fmt.Sprint("reused_", i)
		}
		result := Result{ID: call.ID, Tool: call.Name, Custom: call.Input != "", Failed: g.oneIn(10), Image: !g.NoImages && g.oneIn(30)}
		if !g.oneIn(25) {
			result.Text = g.maybeGiant(30)
		}
		reply.Calls, results = append(reply.Calls, call), append(results, result)
	}
	if g.format == dialect.Gemini && reply.Signature == "" {
		reply.Signature = "skip_thought_signature_validator" // it refuses a call without one
	}
	g.add(reply.Messages(g.format)...)
	if !g.format.Placement().OrderedResults {
		g.r.Shuffle(len(results), func(i, j int) { results[i], results[j] = results[j], results[i] })
	}

	switch {
	case abort:
		g.add(ResultsAndText(g.format, "Stop. "+g.text(), results[1:]...)...)
	case g.oneIn(12):
		g.add(ResultsAndText(g.format, g.text(), results...)...)
	case g.format == dialect.Anthropic && g.oneIn(6):
		for _, result := range results {
			g.add(Results(g.format, result)...)
		}
	default:
		g.add(Results(g.format, results...)...)
	}
}

func (g *generator) call(id string) Call {
	switch {
	case g.format == dialect.Responses && g.oneIn(6):
		return Call{ID: id, Name: "patch", Input: "*** Update File: " + Name(g.r) + "\n" + g.maybeGiant(30)}
	case g.oneIn(4):
		return Call{ID: id, Name: "write", Arguments: map[string]string{"path": Name(g.r), "content": g.maybeGiant(30)}}
	case g.oneIn(2):
		return Call{ID: id, Name: "shell", Arguments: map[string]string{"command": "grep -rn " + Name(g.r) + " ."}}
	}
	return Call{ID: id, Name: "read", Arguments: map[string]string{"path": Name(g.r)}}
}

// serverSearch returns a reply for which the provider ran a tool of its own.
func (g *generator) serverSearch() []*message.Message {
	g.calls++
	id, query := fmt.Sprint("srvtoolu_", g.calls), Name(g.r)
	if g.format == dialect.Responses {
		return []*message.Message{
			build(object{"type": "web_search_call", "id": id, "status": "completed", "action": object{"type": "search", "query": query}}),
			Assistant(g.format, g.text()),
		}
	}
	if g.format == dialect.Gemini {
		return []*message.Message{ofBlocks(g.format, "model",
			object{"executableCode": object{"language": "PYTHON", "code": "print(open('" + query + "').read())"}},
			object{"codeExecutionResult": object{"outcome": "OUTCOME_OK", "output": g.text()}},
			textBlock(g.format, g.text()))}
	}
	hit := object{"type": "web_search_result", "url": "https://example.com/" + query, "title": query, "encrypted_content": "c2VhbGVk"}
	return []*message.Message{build(object{"role": "assistant", "content": []object{
		{"type": "server_tool_use", "id": id, "name": "web_search", "input": object{"query": query}},
		{"type": "web_search_tool_result", "tool_use_id": id, "content": []object{hit}},
		textBlock(g.format, g.text()),
	}})}
}
