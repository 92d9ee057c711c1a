package relay

import (
	"io"
	"net/http"

	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/splice"
)

// failed acts on the provider's failure. If pleat's own additions caused it, the agent's request does not fail.
func (r *recalling) failed(arrived arrival) output {
	c := r.call
	status := c.response.StatusCode
	if r.rounds != nil && !r.spoke {
		if next, crowded := r.x.giveRoom(r.x.lessons, arrived.Failure); crowded {
			r.x.lessons = next
			r.x.t.config.Observer.Recovered(FromCrowding)
			r.goOn()
			return output{}
		}
	}
	if r.rounds != nil && !r.spoke && blamesRequest(status, arrived.Failure) {
		if r.rounds.shorten() {
			r.goOn()
			r.store(r.reply.Shown(splice.Part{}))
			return output{}
		}
		r.x.t.config.Logger.Warn("the provider refused to go on after a recall", "model", r.x.fold.Model, "status", status)
		if r.x.settings.ToolUse == api.RequiredTool {
			return r.fail("the provider refused to go on after a recall. Try again.")
		}
		last := r.withRemark(nil, r.remark())
		r.rounds.addLastWord(last)
		r.store(r.reply.Shown(splice.Part{Shown: last}))
		if r.traceless() {
			return r.fail(unstored)
		}
		return output{r.reply.Abandon(r.remark()), io.EOF}
	}
	c.record(nil)
	if r.rounds != nil {
		r.failure = c.response
		arrived = r.x.reshape(c, arrived, r.streamed, nil)
	}
	r.ended = true
	if r.reply.Altered() {
		arrived.err = io.EOF
	}
	return output{r.reply.Fail(arrived.Frame), arrived.err}
}

// blamesRequest reports whether the provider refused a request for what it holds.
func blamesRequest(status int, failure *api.Failure) bool {
	if failure.Cause == api.OtherCause {
		return status == http.StatusBadRequest || status == http.StatusUnprocessableEntity
	}
	return failure.Cause != api.OutOfCredit && failure.Cause != api.RateLimit
}

// fail ends the reply with an error of pleat's own, which a client retries.
func (r *recalling) fail(text string) output {
	r.call.record(nil)
	problem := api.Problem{Status: http.StatusBadGateway, Code: "pleat_recall_failed", Message: text}
	r.failure = refuse(r.x.request, problem) //nolint:bodyclose // it is in memory, and only its head is used
	if !r.streamed {
		return output{r.x.dialect().WriteProblem(problem), io.EOF}
	}
	return output{append(r.reply.Release(), r.x.dialect().WriteProblemEvent(problem)...), io.EOF}
}
