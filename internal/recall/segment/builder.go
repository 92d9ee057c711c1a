package segment

import (
	"encoding/binary"
	"maps"
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/lexicon"
)

// pageBytes is the mean size of a page of terms: quick to read and scan, and
// large enough that a store's cost for each row is small beside it.
const pageBytes = 8 << 10

// A Builder gathers documents into a segment. Its zero value is empty.
type Builder struct {
	documents []Document
	lists     map[Term]*list
	// tokens spares the stemmer the tokens that it has seen.
	tokens map[string][]*list
}

// A list is one term's postings so far.
type list struct {
	postings Postings
	last     int // the document that postings ends with
	count    int // in the document being added
}

func (l *list) add(document, count int) {
	l.postings = appendFlagged(l.postings, uint64(document-l.last), count > 1)
	if count > 1 {
		l.postings = binary.AppendUvarint(l.postings, uint64(count))
	}
	l.last = document
}

func (b *Builder) list(term Term) *list {
	if b.lists == nil {
		b.lists, b.tokens = map[Term]*list{}, map[string][]*list{}
	}
	l := b.lists[term]
	if l == nil {
		l = new(list)
		b.lists[term] = l
	}
	return l
}

// Add indexes a document's text, and returns the document with its Length.
func (b *Builder) Add(d Document, text string) Document {
	var held []*list
	d.Length = 0
	for _, token := range lexicon.Tokens(text) {
		d.Length++
		for _, l := range b.listsOf(token) {
			if l.count++; l.count == 1 {
				held = append(held, l)
			}
		}
	}
	for _, l := range held {
		l.add(len(b.documents), l.count)
		l.count = 0
	}
	b.documents = append(b.documents, d)
	return d
}

func (b *Builder) listsOf(token string) []*list {
	lists, seen := b.tokens[token]
	if !seen {
		for _, term := range lexicon.Terms(token) {
			lists = append(lists, b.list(Hash(term)))
		}
		if lists != nil {
			b.tokens[strings.Clone(token)] = lists
		}
	}
	return lists
}

// Absorb adds every document of a segment, given all its pages.
func (b *Builder) Absorb(pages [][]byte) error {
	roster, err := ReadRoster(pages[0])
	if err != nil {
		return err
	}
	for _, page := range pages[1:] {
		for term, postings := range entries(page) {
			if term >= 1<<hashBits {
				return ErrDamaged
			}
			l := b.list(term)
			for document, count := range postings.All(len(roster.Documents)) {
				l.add(len(b.documents)+document, count)
			}
		}
	}
	b.documents = append(b.documents, roster.Documents...)
	return nil
}

// Finish returns the segment's roster and all its pages, none of them empty.
func (b *Builder) Finish() (Roster, [][]byte) {
	size := 0
	for _, l := range b.lists {
		size += hashBits/8 + len(l.postings)
	}
	roster := Roster{Documents: b.documents, TermPages: 1 + size/pageBytes}
	pages := [][]byte{roster.encode()}
	for range roster.TermPages {
		pages = append(pages, []byte{0, 0}) // an entry without postings
	}
	var last Term
	for _, term := range slices.Sorted(maps.Keys(b.lists)) {
		number, postings := roster.PageOf(term), b.lists[term].postings
		if roster.PageOf(last) != number {
			last = 0
		}
		page := binary.AppendUvarint(pages[number], uint64(term-last))
		page = binary.AppendUvarint(page, uint64(len(postings)))
		pages[number], last = append(page, postings...), term
	}
	return roster, pages
}
