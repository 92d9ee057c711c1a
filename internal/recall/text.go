package recall

import (
	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/recall/segment"
	"github.com/pleat/pleat/internal/record"
	"github.com/pleat/pleat/internal/store"
)

// A reading is a message as text.
type reading struct {
	role    string
	author  message.Role
	damaged bool
	typed   bool
	pieces  []message.Piece
}

// read takes a message that does not parse as plain text, so that one bad
// import cannot stop the index for good.
func read(raw []byte) reading {
	if raw == nil {
		return reading{damaged: true}
	}
	m, err := dialect.Parse(raw)
	if err != nil {
		return reading{role: "unknown", author: message.Tool, pieces: []message.Piece{{Text: string(raw)}}}
	}
	r := reading{role: m.Role.String(), author: m.Role, pieces: m.Pieces()}
	if m.Role == message.User && m.Has(message.Result) && !m.Has(message.Text) {
		r.role = message.Tool.String()
	}
	r.typed = message.Typed(nil, m) && !m.Has(message.Result)
	return r
}

func (r reading) searchable() string { return record.Searchable(r.pieces) }

func (r reading) sayings() []record.Saying {
	if r.damaged {
		return record.Damaged()
	}
	return record.Sayings(r.author, r.pieces)
}

// document returns what the index takes of a message.
func document(m store.Message) (segment.Document, string) {
	r := read(m.Raw)
	return segment.Document{Message: m.ID, Index: int32(m.Index), Typed: r.typed}, r.searchable()
}
