package message

import (
	"github.com/pleat/pleat/internal/jsontree"
)

// Signatures returns what identifies the message's signed or encrypted thinking.
func (m *Message) Signatures() (signatures []string) {
	if !m.Has(Thinking) {
		return nil
	}
	s := m.shape()
	defer s.release()
	for _, p := range s.Parts {
		for _, n := range p.Body {
			if p.Bound && n.Flags&Sealed != 0 {
				signatures = append(signatures, string(n.Text))
			}
		}
	}
	return signatures
}

// CallIDs returns the ids that the message states for its calls. Some may be empty.
func (m *Message) CallIDs() (ids []string) {
	s := m.shape()
	defer s.release()
	for _, p := range s.Parts {
		if p.Kind == CallPiece {
			ids = append(ids, p.CallID.Str())
		}
	}
	return ids
}

// WithCallIDs returns the message with the ids that rename gives its calls, which it is asked about in order.
func (m *Message) WithCallIDs(rename func(tool, id string) string) *Message {
	if !m.Has(Call) {
		return m
	}
	s := m.shape()
	defer s.release()
	e := jsontree.Edits{}
	for _, p := range s.Parts {
		if p.Kind != CallPiece {
			continue
		}
		if id := rename(p.Name.Str(), p.CallID.Str()); p.CallID != nil && id != p.CallID.Str() {
			e[&p.CallID[0]] = jsontree.AppendString(nil, id)
		}
	}
	if len(e) == 0 {
		return m
	}
	return m.edited(s, e)
}
