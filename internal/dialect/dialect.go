// Package dialect lists the providers' APIs, and finds the one that a path, a message or a file is in.
package dialect

import (
	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/message"
)

// The formats.
const (
	Chat      = message.Chat
	Responses = message.Responses
	Anthropic = message.Anthropic
)

// MaxDocumentBytes bounds a file or a request body.
const MaxDocumentBytes = message.MaxDocumentBytes

// A Reader reads request bodies, and remembers their messages.
type Reader = message.Reader

// The ways in.
var (
	Parse        = message.Parse
	ParseFormat  = message.ParseFormat
	ReadDocument = message.ReadDocument
	NewReader    = message.NewReader
	Match        = api.Match
	FormatOf     = api.FormatOf
)

// List reads messages that come one by one.
func List[Raw ~[]byte](r *Reader, raws []Raw) ([]*message.Message, error) {
	return message.List(r, raws)
}
