package pleat

import (
	"context"
	"encoding/json"
)

// A Conversation is a history that the Engine holds under a name, so that an
// agent passes only what is new. The cost of a step does not grow with its
// length, and neither does that of taking it up after a restart.
type Conversation struct {
	engine *Engine
	name   string
}

// Conversation returns the conversation of that name, which is empty until it
// is appended to. A name is 1 to 256 bytes of text on one line.
func (e *Engine) Conversation(name string) *Conversation { return &Conversation{e, name} }

// Append stores messages at the conversation's end, all of them or none. Append
// the model's replies as they came, thinking included, and never a view.
func (c *Conversation) Append(ctx context.Context, messages ...json.RawMessage) error {
	parsed, err := c.engine.parse(messages)
	if err != nil {
		return err
	}
	_, err = c.engine.core.Append(ctx, c.name, parsed)
	return err
}

// View returns what to send for all that has been appended. Take one before
// each request: thinking is kept only behind the view that it was written under.
func (c *Conversation) View(ctx context.Context, o Options) (*View, error) {
	r, err := c.engine.request(o)
	if err != nil {
		return nil, err
	}
	return c.engine.view(c.engine.core.View(ctx, c.name, r))
}
