package relay

import (
	"context"
	"slices"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/recall/tools"
	"github.com/pleat/pleat/internal/record"
	"github.com/pleat/pleat/internal/splice"
	"github.com/pleat/pleat/internal/token"
)

const (
	// maxRounds is how often one reply may turn to pleat's tools and go on.
	maxRounds = 3
	// maxCalls bounds the calls that are answered in one round. Any more are told that there is no room.
	maxCalls = 8
	// resultTokens is about what a result takes beside its answer, and what is added to the last one.
	resultTokens, adviceTokens = 24, 48
)

// rounds is what a reply has added to its view.
type rounds struct {
	x     *exchange
	first *call
	// said is all that the model has said and pleat has answered, in order.
	said []*message.Message
	// signed is set once any part has had signed thinking.
	signed bool
	// done counts the rounds, and spare is what the budget still has room for.
	done, spare int
	// output is what the rounds have used of the reply's output cap.
	output int
	// last holds the latest round's results until they are shortened, and answered is where they begin.
	last     []api.Result
	answered int
}

func newRounds(x *exchange, first *call) *rounds {
	return &rounds{x: x, first: first, spare: first.view.Spare}
}

// said returns blocks as the messages of a history.
func said(d api.Dialect, blocks []api.Block) []*message.Message { return parseAll(d.WriteSaid(blocks)) }

// parseAll leaves out what is no message, which only a faulty server sends.
func parseAll(raws [][]byte) (messages []*message.Message) {
	for _, raw := range raws {
		if m, err := dialect.Parse(raw); err == nil {
			messages = append(messages, m)
		}
	}
	return messages
}

// written returns a part as later requests have it. Arguments that are no JSON
// are replaced there, and thinking that came after them is bound to the old ones.
func (r *rounds) written(blocks []api.Block) []*message.Message {
	messages := said(r.x.dialect(), blocks)
	mended := slices.IndexFunc(blocks, func(b api.Block) bool {
		return b.Arguments != "" && string(api.ValidArguments(b.Arguments)) != b.Arguments
	})
	if mended >= 0 && slices.ContainsFunc(blocks[mended:], isThinking) && !r.keepsThinking() {
		return withoutThinking(messages)
	}
	return messages
}

func (r *rounds) keepsThinking() bool { return r.x.lessons.apply(r.x.fold).KeepThinking }

func (r *rounds) add(blocks []api.Block) { r.said = append(r.said, r.written(blocks)...) }

// addLastWord ends the reply with blocks whose only text is pleat's remark. A provider that wants its
// reasoning back may refuse a message with none. Then the rounds give way to the agent's copy, which has it all.
func (r *rounds) addLastWord(blocks []api.Block) {
	if !slices.ContainsFunc(blocks, isThinking) && r.mayWantReasoning() {
		r.said = nil
		return
	}
	r.add(blocks)
}

// mayWantReasoning reports whether the rounds have reasoning that is valid without them, of a kind that DeepSeek wants in every message.
func (r *rounds) mayWantReasoning() bool {
	if slices.ContainsFunc(r.said, message.Thinks) {
		return r.keepsThinking()
	}
	// Chat's plain reasoning is never dropped, so no refusal has taught pleat who needs it.
	return r.x.route.Format.Placement().WholeReplies && slices.ContainsFunc(r.said, func(m *message.Message) bool {
		return slices.ContainsFunc(m.Pieces(), func(p message.Piece) bool { return p.Kind == message.ThinkingPiece })
	})
}

// addUnanswered adds what is left of a part without pleat's calls. Its thinking may be bound to those.
func (r *rounds) addUnanswered(shown []api.Block) {
	messages := said(r.x.dialect(), shown)
	if !r.keepsThinking() {
		messages = withoutThinking(messages)
	}
	r.said = append(r.said, messages...)
}

// answerBeside answers the calls that came beside the agent's. The model reads the results in the next view.
func (r *rounds) answerBeside(ctx context.Context, part splice.Part) {
	r.add(part.Blocks)
	// The agent's results need room too. If these forced a refold, it would drop them unread.
	r.addResults(r.results(ctx, part.Calls, max(r.spare/2, tools.DefaultTokens)))
}

// answer answers a part that has only pleat's calls, and reports whether the reply can go on.
func (r *rounds) answer(ctx context.Context, part splice.Part, usage api.Usage) bool {
	// On Responses, local servers call a part complete even if the cap cut it off.
	r.output += usage.Output
	if limit := r.x.settings.OutputCap; limit > 0 && r.output >= limit {
		return false
	}
	messages := r.written(part.Blocks)
	least := len(part.Calls)*resultTokens + adviceTokens
	room := r.spare - max(message.Tokens(messages), usage.Output) - least
	if room < tools.MinTokens && !r.keepsThinking() && slices.ContainsFunc(messages, message.Thinks) {
		// Long thinking gives way to the answer that it asked for. The newest may always be dropped.
		messages = withoutThinking(messages)
		room = r.spare - message.Tokens(messages) - least
	} else if room < 0 {
		room = r.spare - message.Tokens(messages) - least // the output included thinking that is not sent back
	}
	if r.done == maxRounds || room < 0 {
		return false
	}
	r.done++
	// A search is often followed by a closer look, so a third of the room is kept for that.
	allowed := room
	if r.done < maxRounds && room/3 >= tools.MinTokens {
		allowed -= room / 3
	}
	results := r.results(ctx, part.Calls, allowed)
	left := room - message.Tokens(parseAll(r.x.dialect().WriteResults(results))) + least
	if r.done == maxRounds || left < tools.MinTokens+least {
		results[len(results)-1].Text += r.advice()
		left -= adviceTokens
	}
	r.said, r.spare = append(r.said, messages...), left
	r.addResults(results)
	return true
}

func isSigned(m *message.Message) bool { return len(m.Signatures()) > 0 }

func withoutThinking(messages []*message.Message) (rest []*message.Message) {
	for _, m := range messages {
		if m = m.WithoutThinking(); m != nil {
			rest = append(rest, m)
		}
	}
	return rest
}

func (r *rounds) advice() string {
	if r.x.settings.ToolUse == api.RequiredTool {
		return record.CallNow
	}
	return record.AnswerNow
}

// results answers calls, within so many tokens together.
func (r *rounds) results(ctx context.Context, calls []api.Block, tokens int) []api.Result {
	view, config := r.first.view, &r.x.t.config
	scope := tools.Scope{History: view.History, Images: !r.x.route.Format.Placement().TextResults, Tail: view.Tail}
	results, recalled := make([]api.Result, len(calls)), Recalled{Calls: len(calls)}
	for i, call := range calls {
		// Where there is not enough for all, the first get the least that is of use.
		scope.Tokens = min(max(tokens/(len(calls)-i), tools.MinTokens), tokens)
		answer := tools.Answer{Text: record.NoRoom, Failed: true}
		if i < maxCalls {
			answer = tools.Call(ctx, config.Recall, scope, call.Name, call.Arguments)
		}
		if answer.Err != nil && ctx.Err() == nil {
			config.Logger.Error("a recall failed", "error", answer.Err)
		}
		if answer.Failed {
			recalled.Failed++
		}
		size := token.Count(answer.Text)
		for _, image := range answer.Images {
			size += image.Tokens
		}
		tokens -= size
		recalled.Tokens += size
		results[i] = api.Result{CallID: call.CallID, Name: call.Name, Text: answer.Text, Images: answer.Images, Failed: answer.Failed}
	}
	config.Observer.Recalled(recalled)
	config.Logger.Debug("recalled", "model", r.x.fold.Model, "calls", recalled.Calls, "failed", recalled.Failed, "tokens", recalled.Tokens)
	return results
}

func (r *rounds) addResults(results []api.Result) {
	r.last, r.answered = results, len(r.said)
	r.said = append(r.said, parseAll(r.x.dialect().WriteResults(results))...)
}

// shorten takes the answers out of the latest results, for a provider that refused them, and reports whether it could.
func (r *rounds) shorten() bool {
	if r.last == nil {
		return false
	}
	results := r.last
	for i, result := range results {
		results[i] = api.Result{CallID: result.CallID, Name: result.Name, Text: record.NoRoom, Failed: true}
	}
	results[len(results)-1].Text += r.advice()
	r.said = r.said[:r.answered:r.answered]
	r.addResults(results)
	r.last, r.done = nil, maxRounds
	return true
}

// request returns the first call's body with what has been said since. The rounds share its output cap.
func (r *rounds) request(output int) ([]byte, error) {
	d, err := r.x.t.folder.Reader().Request(r.x.route.Format, r.first.body)
	if err != nil {
		return nil, err
	}
	body := d.Render(dialect.Continue(d, d.Messages, r.said))
	settings := dialect.ReadRequest(r.x.route, d)
	if settings.OutputCap > 0 {
		least := min(max(settings.MinOutputCap, 1), settings.OutputCap)
		body = settings.WithOutputCap(body, max(settings.OutputCap-output, least))
	}
	return body, nil
}
