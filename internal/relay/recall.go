package relay

import (
	"context"
	"encoding/hex"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/record"
	"github.com/pleat/pleat/internal/splice"
	"github.com/pleat/pleat/internal/store"
)

// keepAliveTime is how long a client may hear nothing while pleat holds a reply back or goes on with it.
const keepAliveTime = 5 * time.Second

// A recalling is a reply to a view that has pleat's tools, or may after a retry. It answers their calls,
// goes on with the reply upstream, and gives the agent the parts as one.
type recalling struct {
	*firstReply
	reply     *splice.Reply
	keepAlive []byte
	// pending, unless nil, will have the result of an advance that outlasted a keep-alive.
	pending chan output
	ctx     context.Context
	cancel  context.CancelFunc

	// rounds is nil until the model calls.
	rounds *rounds
	// stored counts the times that they have been written.
	stored int
	// due is set when the next part is to be asked for, spoke once that has said
	// anything, and ended once the agent has had the reply's end.
	due, spoke, ended bool
	// endGap is to be called once the part that is due has been asked for.
	endGap func()
	// failure is the provider's or pleat's, if one ended the reply after its first part.
	failure *http.Response
}

type output struct {
	bytes []byte
	err   error
}

func newRecalling(first *firstReply) *recalling {
	r := &recalling{firstReply: first, reply: splice.New(first.x.dialect(), ownTools, first.streamed)}
	r.keepAlive = r.reply.KeepAlive()
	r.ctx, r.cancel = context.WithCancel(first.x.request.Context())
	return r
}

func (r *recalling) Close() error {
	r.cancel()
	return r.firstReply.Close()
}

// whole finishes a reply that is not streamed before the client hears of it, so that a failure has its status.
func (r *recalling) whole(response http.Response) (http.Response, *replyBody) {
	body := &replyBody{source: r}
	// A reply too long to be read passes in pieces.
	for body.err == nil && (len(body.ready) == 0 || len(r.held) > 0 || r.reply.Altered()) {
		out := r.advance()
		body.ready, body.err = append(body.ready, out.bytes...), out.err
	}
	if r.failure != nil {
		response = *r.failure
	}
	forgetLength(&response)
	if errors.Is(body.err, io.EOF) {
		response.ContentLength = int64(len(body.ready))
		response.Header.Set("Content-Length", strconv.Itoa(len(body.ready)))
	}
	return response, body
}

func (r *recalling) more() ([]byte, error) {
	if r.pending == nil && !r.reply.Altered() && !r.reply.Holding() {
		out := r.advance()
		return out.bytes, out.err
	}
	deadline := r.x.t.config.After(keepAliveTime)
	for {
		out, ok := await(&r.pending, deadline, r.advance)
		if !ok {
			return r.keepAlive, nil
		} else if len(out.bytes) > 0 || out.err != nil {
			return out.bytes, out.err
		}
	}
}

// advance asks for the next part, or reads one frame.
func (r *recalling) advance() output {
	if r.due {
		defer r.endGap()
		r.due, r.spoke = false, false
		return r.ask()
	}
	var arrived arrival
	if r.rounds == nil {
		arrived = r.next()
	} else {
		arrived = r.call.read()
	}
	switch {
	case r.call.view.Layout.Tools == nil && arrived.Stage != api.Opening:
		if arrived.ends() {
			r.call.record(nil)
		}
		return output{arrived.Raw, arrived.err}
	case r.ended && r.reply.Altered():
		return output{err: endOf(arrived.err)}
	case r.ended:
		return output{arrived.Raw, arrived.err}
	case arrived.Stage == api.Failed:
		return r.failed(arrived)
	case r.call.reply.Streamed() != r.streamed && r.rounds != nil:
		return r.fail("the provider went on with its reply in another form. Try again.")
	}
	if r.streamed && arrived.isFragment() {
		arrived.Frame = api.Frame{} // It may be of a call of pleat's, and no client can use it.
	}
	r.spoke = r.spoke || arrived.Stage == api.Content
	out := r.reply.Take(arrived.Frame)
	switch closed := errors.Is(arrived.err, io.EOF); {
	case arrived.Stage == api.Final || closed && r.reply.Complete():
		out = append(out, r.conclude()...)
		return r.after(out, arrived.err)
	case arrived.err == nil:
		return output{bytes: out}
	case r.reply.Altered():
		failure := r.fail("the provider's reply broke off. Try again.")
		return output{append(out, failure.bytes...), failure.err}
	}
	r.call.record(nil)
	return output{append(out, r.reply.Release()...), arrived.err}
}

// goOn makes another part due. It comes before the call in hand is recorded, which ends that call's turn.
func (r *recalling) goOn() {
	r.due, r.ended = true, false
	r.endGap = r.x.turn.extend()
	context.AfterFunc(r.ctx, r.endGap)
}

// endOf keeps a fault behind a complete reply from the client.
func endOf(err error) error {
	if err != nil {
		return io.EOF
	}
	return nil
}

// after returns what follows a complete part, whose last read gave err.
func (r *recalling) after(out []byte, err error) output {
	switch {
	case r.due:
		return output{bytes: out}
	case r.failure != nil:
		return output{out, io.EOF}
	}
	return output{out, err}
}

// conclude decides what comes of a complete part, and stores that before the agent or the provider hears of it.
func (r *recalling) conclude() []byte {
	c := r.call
	r.ended = true
	if !r.reply.Altered() {
		var plain *engine.Aside
		if c.view.HasAsides {
			plain = &engine.Aside{Shown: said(r.x.dialect(), r.reply.Part().Blocks)}
		}
		c.record(plain)
		return r.reply.Release()
	}
	if r.rounds == nil {
		r.rounds = newRounds(r.x, c)
	}
	part, usage := r.reply.Part(), c.used()
	r.rounds.signed = r.rounds.signed || slices.ContainsFunc(said(r.x.dialect(), part.Blocks), isSigned)
	var remark api.Remark
	switch stopped := part.Stop == message.CutOff || part.Stop == message.Refused; {
	case len(part.Calls) == 0 && !slices.ContainsFunc(r.reply.Shown(part), isVisible):
		remark = r.remark()
		r.rounds.addLastWord(r.withRemark(part.Blocks, remark))
	case len(part.Calls) == 0:
		r.rounds.add(part.Blocks)
	case part.AgentCalls > 0 && !stopped:
		r.rounds.answerBeside(r.ctx, part)
	case !stopped && r.rounds.answer(r.ctx, part, usage):
		r.goOn()
		r.store(r.reply.Shown(part))
		return r.reply.Continue(part, usage)
	case !stopped && r.x.settings.ToolUse == api.RequiredTool:
		return r.fail("the model only went on searching the conversation, and called none of the request's tools. Try again.").bytes
	default:
		if !stopped || !slices.ContainsFunc(r.reply.Shown(part), isVisible) {
			remark = r.remark()
		}
		r.rounds.addUnanswered(r.withRemark(part.Shown, remark))
	}
	r.store(r.withRemark(r.reply.Shown(part), remark))
	if r.traceless() {
		return r.fail(unstored).bytes
	}
	return r.reply.End(part, usage, remark)
}

func isThinking(b api.Block) bool { return b.Holds == message.ThinkingPiece }

func isVisible(b api.Block) bool { return b.Holds != message.ThinkingPiece }

func (r *recalling) remark() api.Remark {
	return api.Remark{Text: record.Unanswered, Key: hex.EncodeToString(r.call.view.History[:])}
}

func (r *recalling) withRemark(blocks []api.Block, remark api.Remark) []api.Block {
	if remark.Text == "" {
		return blocks
	}
	return append(slices.Clip(blocks), r.x.dialect().TextBlock(remark))
}

// store records the call in hand with the reply so far, of which the agent gets shown.
func (r *recalling) store(shown []api.Block) {
	if r.call.record(&engine.Aside{Said: r.rounds.said, Shown: said(r.x.dialect(), shown), Revision: r.stored}) {
		r.stored++
	}
}

// traceless reports whether the next view would take the reply for one without
// rounds, and so send its thinking without what that is bound to.
func (r *recalling) traceless() bool {
	return r.stored == 0 && !r.call.view.HasAsides && r.rounds.signed
}

const unstored = "the store could not record this reply's recall, without which its thinking is not valid. Try again."

// ask sends the view again, with all that has been said since.
func (r *recalling) ask() output {
	_ = r.call.close()
	body, err := r.rounds.request(r.reply.Output())
	if err == nil {
		out := withBody(r.x.request, body).WithContext(r.ctx)
		out.Header.Del("Content-Encoding")
		// A provider would answer the same key with the first part again.
		maps.DeleteFunc(out.Header, func(name string, _ []string) bool { return strings.HasSuffix(strings.ToLower(name), "idempotency-key") })
		c := &call{x: r.x, view: r.call.view, purpose: store.Recall}
		if err = c.send(out); err == nil {
			err = r.follow(c)
		}
	}
	if r.ctx.Err() != nil {
		return output{err: r.ctx.Err()}
	} else if err != nil {
		r.x.t.config.Logger.Error("could not go on with a reply after a recall", "error", err)
		return r.fail("the provider gave no answer after a recall. Try again.")
	}
	return output{}
}
