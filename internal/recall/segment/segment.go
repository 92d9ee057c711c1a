// Package segment is the stored form of the search index: an immutable inverted
// index of a few thousand messages, cut into pages so that looking up a term
// reads one of them. It does no I/O.
//
// Page 0 is the roster: the number of term pages, then for each document its
// message's ID, its index, and its length with the typed flag in the low bit.
// The other pages divide the terms' hashes evenly. Each holds, in order of hash,
// the step from the last hash, the length of the postings, and the postings. A
// posting is the step from the last document, with a low bit that is set when a
// count above 1 follows. All numbers are unsigned varints.
package segment

import (
	"encoding/binary"
	"errors"
	"iter"

	"github.com/cespare/xxhash/v2"

	"github.com/pleat/pleat/internal/ident"
)

// hashBits makes a term cost some three bytes, however long it is, and a false
// match about one in a million for each segment.
const hashBits = 40

// ErrDamaged means that a page is not one that this package wrote.
var ErrDamaged = errors.New("the search index is damaged: export the store and import it into a new one")

// A Term is the hash of one of the lexicon's terms.
type Term uint64

// Hash returns a term's hash.
func Hash(term string) Term { return Term(xxhash.Sum64String(term) >> (64 - hashBits)) }

// A Document is what ranking needs to know of a message.
type Document struct {
	Message ident.ID
	// Typed marks the user's own words.
	Typed bool
	// Index is the message's stored index, and Length counts its tokens.
	Index, Length int32
}

// A Roster lists a segment's documents, which postings number from 0.
type Roster struct {
	Documents []Document
	// TermPages counts the pages after the roster's own.
	TermPages int
}

// PageOf returns the number of the page that would hold a term.
func (r *Roster) PageOf(term Term) int { return 1 + int(uint64(term)*uint64(r.TermPages)>>hashBits) }

func (r *Roster) encode() []byte {
	page := binary.AppendUvarint(nil, uint64(r.TermPages))
	for _, d := range r.Documents {
		page = append(page, d.Message[:]...)
		page = binary.AppendUvarint(page, uint64(d.Index))
		page = appendFlagged(page, uint64(d.Length), d.Typed)
	}
	return page
}

// ReadRoster decodes page 0.
func ReadRoster(page []byte) (Roster, error) {
	in := reader{rest: page}
	roster := Roster{TermPages: int(in.number())}
	for len(in.rest) > 0 {
		var d Document
		copy(d.Message[:], in.bytes(ident.Size))
		d.Index = int32(in.number())
		length, typed := in.flagged()
		d.Length, d.Typed = int32(length), typed
		roster.Documents = append(roster.Documents, d)
	}
	if in.failed || roster.TermPages < 1 || len(roster.Documents) == 0 {
		return Roster{}, ErrDamaged
	}
	return roster, nil
}

// Postings say which documents hold a term, and how often.
type Postings []byte

// Find returns a term's postings from its page, or nil.
func Find(page []byte, term Term) Postings {
	for found, postings := range entries(page) {
		if found == term {
			return postings
		}
		if found > term {
			break
		}
	}
	return nil
}

func entries(page []byte) iter.Seq2[Term, Postings] {
	return func(yield func(Term, Postings) bool) {
		in := reader{rest: page}
		for term := Term(0); len(in.rest) > 0; {
			term += Term(in.number())
			if postings := in.bytes(in.number()); len(postings) > 0 && !yield(term, postings) {
				return
			}
		}
	}
}

// All yields each document's number, which is below documents, and the term's count in it.
func (p Postings) All(documents int) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		in := reader{rest: p}
		for document := uint64(0); len(in.rest) > 0; {
			var step, count uint64
			if p := in.rest; len(p) > 1 && p[0]|p[1] < 0x80 {
				// A common term's numbers take a byte each. Whether a count follows is too random to branch on.
				repeated := p[0] & 1
				step, count, in.rest = uint64(p[0]>>1), uint64(1+repeated*(p[1]-1)), p[1+repeated:]
			} else {
				step, count = in.posting()
			}
			if document += step; document >= uint64(documents) || !yield(int(document), int(count)) {
				return
			}
		}
	}
}

func appendFlagged(dst []byte, n uint64, flag bool) []byte {
	if n <<= 1; flag {
		n++
	}
	return binary.AppendUvarint(dst, n)
}

// A reader consumes a page. At a fault it skips to the end, and returns zeros.
type reader struct {
	rest   []byte
	failed bool
}

func (r *reader) number() uint64 {
	n, size := binary.Uvarint(r.rest)
	if size <= 0 {
		*r = reader{failed: true}
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

func (r *reader) flagged() (uint64, bool) {
	n := r.number()
	return n >> 1, n&1 == 1
}

func (r *reader) posting() (step, count uint64) {
	step, repeated := r.flagged()
	if repeated {
		return step, r.number()
	}
	return step, 1
}

func (r *reader) bytes(n uint64) []byte {
	if n > uint64(len(r.rest)) {
		*r = reader{failed: true}
		return nil
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}
