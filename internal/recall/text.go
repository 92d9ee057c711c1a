package recall

import (
	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/record"
)

// A reading is a message as text.
type reading struct {
	role   string
	typed  bool
	pieces []message.Piece
}

// read takes a message that does not parse as plain text, so that one bad
// import cannot stop the index for good.
func read(raw []byte) reading {
	m, err := dialect.Parse(raw)
	if err != nil {
		return reading{role: "unknown", pieces: []message.Piece{{Text: string(raw)}}}
	}
	r := reading{role: m.Role.String(), pieces: m.Pieces()}
	if m.Role == message.User && m.Has(message.Result) && !m.Has(message.Text) {
		r.role = message.Tool.String()
	}
	r.typed = message.Typed(nil, m) && !m.Has(message.Result)
	return r
}

func (r reading) searchable() string { return record.Searchable(r.pieces) }
