package relay

import (
	"cmp"
	"sync"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/produce"
	"github.com/pleat/pleat/internal/summarize"
)

// caller describes the request to whoever writes its summaries.
func (x *exchange) caller(r engine.Request) summarize.Caller {
	c := &x.t.config
	caller := summarize.Caller{
		Route: x.route, URL: x.request.URL, Header: x.request.Header, Model: r.Model, CapField: x.settings.CapField,
		Limits: api.ReadLimits(x.document), Budget: cmp.Or(r.Upstream.Room, r.Budget),
		Transport: x.yielding(), Spent: c.Observer.Spent,
	}
	caller.Body = x.bodyShowing
	caller.Repeatable = sync.OnceValue(func() bool {
		return x.route.Purpose == api.Generate && x.settings.Repeatable && !x.settings.Compacts && !api.HasEffects(x.document)
	})
	return caller
}

// bodyShowing returns the body in which a view goes upstream.
func (x *exchange) bodyShowing(shown produce.Shown) []byte {
	messages := shown.Messages
	if last := len(messages) - 1; shown.Earlier {
		// The client has moved its cache mark on since, and the cache is looked up from a mark.
		messages = dialect.MarkStable(x.document, messages, last, messages[last].Blocks()-1)
	}
	_, body := x.outgoing(&engine.View{
		Messages: messages, Layout: fold.Layout{Tools: shown.Tools}, Stable: fold.Position{Message: shown.StableMessage, Block: shown.StableBlock},
	}, x.lessons.quirks)
	return body
}
