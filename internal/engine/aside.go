package engine

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/record"
	"github.com/pleat/pleat/internal/store"
)

// An Aside is a reply as far as it has gone, where that is not what the agent got.
type Aside struct {
	// Said is all that the model said and pleat answered, in order. It is empty
	// for a reply without pleat's calls, which is stored only to be told from others.
	Said []*message.Message
	// Shown is what the agent got.
	Shown []*message.Message
	// Revision is higher each time that one reply is stored.
	Revision int
}

// A storedAside is an Aside with the call that completed it. It is stored as JSON.
type storedAside struct {
	Said     [][]byte    `json:"said"`
	Shown    fingerprint `json:"shown"`
	Revision int         `json:"revision"`
	// Spoken identifies each of the model's own messages in Said. Results may be shortened later, and are not among them.
	Spoken []ident.ID `json:"spoken"`
}

// packAside ends with a checksum, since the store keeps none for a call.
func packAside(a *Aside) ([]byte, error) {
	stored := storedAside{Said: rawAll(a.Said), Shown: fingerprintOf(a.Shown), Revision: a.Revision}
	for _, m := range a.Said {
		if m.Role == message.Assistant {
			stored.Spoken = append(stored.Spoken, m.ID)
		}
	}
	data, err := pack(stored)
	return binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data)), err
}

func unpackAside(call store.Call) (*storedAside, error) {
	end := len(call.Aside) - crc32.Size
	if end < 0 || binary.BigEndian.Uint32(call.Aside[end:]) != crc32.ChecksumIEEE(call.Aside[:end]) {
		return nil, fmt.Errorf("the aside of call %s is %w", call.ID, store.ErrDamaged)
	}
	return unpack[storedAside](call.ID, call.Aside[:end])
}

// A fingerprint is what survives of a reply in the hands of a client, or may.
type fingerprint struct {
	// Text is the hash of its words, without the space between them.
	Text       ident.ID   `json:"text"`
	Tools      []string   `json:"tools"`
	CallIDs    []string   `json:"call_ids"`
	Signatures []ident.ID `json:"signatures"`
}

func fingerprintOf(reply []*message.Message) (f fingerprint) {
	var text []byte
	for _, m := range reply {
		for _, p := range m.Pieces() {
			switch p.Kind {
			case message.TextPiece:
				for word := range strings.FieldsSeq(p.Text) {
					text = append(text, word...)
				}
			case message.CallPiece:
				f.Tools = append(f.Tools, p.Name)
			}
		}
		f.CallIDs = append(f.CallIDs, m.CallIDs()...)
		for _, signature := range m.Signatures() {
			f.Signatures = append(f.Signatures, ident.Sum("signature", []byte(signature)))
		}
	}
	f.Text = ident.Sum("words", text)
	return f
}

// mayBe reports whether a client can have made f of what it was shown.
func (f fingerprint) mayBe(shown fingerprint) bool {
	foreign := func(signature ident.ID) bool { return !slices.Contains(shown.Signatures, signature) }
	return f.Text == shown.Text && slices.Equal(f.Tools, shown.Tools) && !slices.ContainsFunc(f.Signatures, foreign)
}

// match returns the one aside that a reply came from, or nil.
func match(asides []*storedAside, reply fingerprint) *storedAside {
	asides = slices.DeleteFunc(asides, func(a *storedAside) bool { return !reply.mayBe(a.Shown) })
	sameIDs := slices.DeleteFunc(slices.Clone(asides), func(a *storedAside) bool { return !slices.Equal(a.Shown.CallIDs, reply.CallIDs) })
	if len(sameIDs) > 0 {
		asides = sameIDs
	}
	// A reply is stored again as it grows, and a retry may draw the very same one.
	longest := &storedAside{}
	for _, a := range asides {
		if cmp.Or(len(a.Spoken)-len(longest.Spoken), a.Revision-longest.Revision) >= 0 {
			longest = a
		}
	}
	rival := func(a *storedAside) bool {
		return len(a.Said) == 0 && len(longest.Said) > 0 || !slices.Equal(a.Spoken, longest.Spoken[:len(a.Spoken)])
	}
	if len(asides) == 0 || slices.ContainsFunc(asides, rival) {
		return nil
	}
	return longest
}

// withAside returns the last layout with the aside of that step's reply. If the
// reply may have had one that cannot be told, its thinking goes instead.
func withAside(ctx context.Context, s store.Store, a *attempt, p *past) (fold.Layout, error) {
	// Passages for a note have gone with it.
	l := p.layout.WithoutAsides(func(aside *fold.Aside) bool { return aside.Index >= p.replyAt })
	reply := fold.Span{From: p.replyAt, To: p.replyAt}
	for reply.To < a.history.Len() && a.history.At(reply.To).Role == message.Assistant {
		reply.To++
	}
	// An earlier generation may have drawn the reply.
	if p.step == nil || reply.From == reply.To || !p.step.HasAsides && (p.step.Generation == 1 || a.Recall.Tools == nil) {
		return l, nil
	}
	asides, found, err := loadAsides(ctx, s, p.step)
	if !found {
		return l, err
	}
	shown := fingerprintOf(a.history.Messages[reply.From-a.history.Offset : reply.To-a.history.Offset])
	switch aside := match(asides, shown); {
	case aside == nil || len(aside.Said) > 0 && l.Tools == nil:
	case len(aside.Said) == 0:
		return l, nil
	default:
		if said, err := parseAll(aside.Said); err == nil {
			return l.With(fold.NewAside(reply.From, reply.To-reply.From, renamed(said, shown.CallIDs))), nil
		}
	}
	if a.KeepThinking {
		return l, nil
	}
	// Some clients put each result behind its call, so later calls can belong to the reply.
	for reply.To < a.history.Len() && a.history.At(reply.To).Has(message.Call|message.Result) && len(p.written[reply.To]) == 0 {
		reply.To++
	}
	return l.Unbound(reply), nil
}

// loadAsides returns those of a step's history and profile that can be read, and whether there are any.
func loadAsides(ctx context.Context, s store.Store, step *Step) (asides []*storedAside, found bool, err error) {
	calls, err := s.Calls(ctx, []ident.ID{step.History})
	for _, call := range calls {
		if call.Aside == nil || call.Step.Profile != step.Profile {
			continue
		}
		found = true
		if aside, err := unpackAside(call); err == nil {
			asides = append(asides, aside)
		}
	}
	return asides, found, err
}

// renamed gives the agent's calls the ids by which the agent answers them.
func renamed(said []*message.Message, ids []string) []*message.Message {
	for i, m := range said {
		said[i] = m.WithCallIDs(func(tool, id string) string {
			if tool != record.SearchTool && tool != record.ExpandTool && len(ids) > 0 {
				id, ids = ids[0], ids[1:]
			}
			return id
		})
	}
	return said
}

func rawAll(messages []*message.Message) (raws [][]byte) {
	for _, m := range messages {
		raws = append(raws, m.Raw)
	}
	return raws
}

func parseAll(raws [][]byte) (messages []*message.Message, err error) {
	messages = make([]*message.Message, len(raws))
	for i, raw := range raws {
		if messages[i], err = dialect.Parse(raw); err != nil {
			return nil, err
		}
	}
	return messages, nil
}

// Said returns the messages of a call's aside: the reply up to that call's end, and its results.
func Said(call store.Call) ([]*message.Message, error) {
	if call.Aside == nil {
		return nil, nil
	}
	aside, err := unpackAside(call)
	if err != nil {
		return nil, err
	}
	return parseAll(aside.Said)
}
