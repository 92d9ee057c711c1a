package dialect

import (
	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/message"
)

// Breakpoints counts those of a request with these messages.
func Breakpoints(d *api.Document, messages []*message.Message) int {
	return len(breakpoints(d, messages))
}
