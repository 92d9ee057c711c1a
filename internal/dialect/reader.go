package dialect

import (
	"bytes"
	"cmp"
	"fmt"
	"hash/maphash"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/jsontree"
	"github.com/pleat/pleat/internal/message"
)

// A Reader reads request bodies, and remembers their messages. An agent resends
// its whole history at each step, so nearly all of a body is a comparison with
// the message that came next the last time. It is safe for concurrent use.
type Reader struct {
	maxBytes int
	seed     maphash.Seed
	// epoch advances as entries are added. Being coarse, it is seldom written to an entry in use.
	epoch atomic.Int64

	mu         sync.RWMutex
	entries    map[entryKey]*entry
	roots      map[string]*entry // by field: what comes before its first entry
	bytes      int
	epochBytes int // added in this epoch
}

// An entry is a remembered message or preamble field.
type entry struct {
	raw     []byte           // as it was in the body
	message *message.Message // nil for a field that the model does not read
	next    atomic.Pointer[entry]
	used    atomic.Int64 // the latest epoch, or evicted
	// vetted is set once List has found that it has no foreign shape.
	vetted atomic.Bool
}

type entryKey struct {
	field string // empty for a message
	hash  uint64
}

const (
	// entryOverheadBytes is about what an entry, its message and its map slot take.
	entryOverheadBytes = 320
	// epochsPerFill is how finely the order of use is known.
	epochsPerFill = 64
	evicted       = -1
)

// NewReader returns a reader that remembers about maxBytes, and forgets first
// what was used longest ago.
func NewReader(maxBytes int) *Reader {
	r := &Reader{maxBytes: maxBytes, seed: maphash.MakeSeed()}
	r.Reset()
	return r
}

// Reset forgets everything.
func (r *Reader) Reset() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.entries, r.roots, r.bytes = map[entryKey]*entry{}, map[string]*entry{"": {}}, 0
	for _, name := range preambleFields {
		r.roots[name] = &entry{}
	}
}

// Request reads a request body of format f. A message that is resent byte for
// byte is the same *message.Message as before. Messages never keep body, but the
// Document needs it for Render and Field.
func (r *Reader) Request(f message.Format, body []byte) (*api.Document, error) {
	return r.request(f, body, &Arrival{})
}

func (r *Reader) rootEntries() map[string]*entry {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.roots
}

func (r *Reader) request(f message.Format, body []byte, early *Arrival) (*api.Document, error) {
	if len(body) > MaxDocumentBytes {
		return nil, jsontree.OverLimit("the request is over the limit of %d MiB", MaxDocumentBytes>>20)
	}
	fields := Of(f).Fields()
	listName := fields.List
	roots := r.rootEntries()

	d, c, preamble := &api.Document{Format: f, Object: jsontree.Object{Data: body}}, &jsontree.Cursor{Data: body}, map[string]*message.Message{}
	var err error
	var wrapped []jsontree.Member
	var read func(name string) error
	read = func(name string) (err error) {
		switch first := c.Peek(); {
		case first == '{' && slices.Contains(fields.Wrappers, name):
			fields.Wrappers = nil // they do not nest
			wrapped, err = c.Members(read)
			return err
		case name == listName && first == '[':
			d.Messages, err = r.messages(c, roots[""], early)
			return err
		case isPreamble(name) && isDelimited(first):
			e, err := r.next(c, name, roots[name])
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			preamble[name] = e.message
			return nil
		}
		delete(preamble, name) // of two fields with one name, the last counts
		return c.Skip(name)
	}
	d.Members, err = c.Members(read)
	if err = cmp.Or(err, c.Finish()); err != nil {
		return nil, err
	}
	// The last member of a name counts, and that is the one that was read last.
	d.Members = append(d.Members, wrapped...)
	slices.SortStableFunc(d.Members, func(a, b jsontree.Member) int { return cmp.Compare(a.Start, b.Start) })

	d.List = d.Member(listName)
	switch list := d.Field(listName); {
	case list.Kind() == '[':
	case fields.ListOptional && list.Kind() == '"':
		d.Messages, err = parseInputString(list)
	case fields.ListOptional && (list == nil || list.Kind() == 'n'):
		d.Messages = nil // the server has the history, or the prompt
	default:
		err = fmt.Errorf("%q must be a list of messages", listName)
	}
	if err = cmp.Or(err, describe(d, func(f jsontree.Member) (*message.Message, error) { return preamble[f.Name], nil })); err != nil {
		return nil, err
	}
	return d, nil
}

func (r *Reader) messages(c *jsontree.Cursor, last *entry, early *Arrival) ([]*message.Message, error) {
	// Agents' messages average more than this, so the list seldom has to grow.
	const typicalMessageBytes = 512
	messages := make([]*message.Message, 0, (len(c.Data)-c.At)/typicalMessageBytes)
	err := c.List('[', ']', func() (err error) {
		if c.At == early.start && len(messages) == 0 && len(early.messages) > 0 {
			messages, last, c.At = append(messages, early.messages...), early.last, early.end
			return nil
		}
		if last, err = r.next(c, "", last); err != nil {
			return fmt.Errorf("message %d: %w", len(messages), err)
		}
		messages = append(messages, last.message)
		return nil
	})
	return messages, err
}

// next steps over the value that follows last. An entry's JSON is delimited, so
// input that begins with its bytes is that very value.
func (r *Reader) next(c *jsontree.Cursor, field string, last *entry) (*entry, error) {
	e := last.next.Load()
	if e != nil && bytes.HasPrefix(c.Data[c.At:], e.raw) {
		c.At += len(e.raw)
	} else {
		raw, err := c.Value()
		if err != nil {
			return nil, err
		}
		if e, err = r.find(field, raw); err != nil {
			return nil, err
		}
		if e.used.Load() != evicted {
			last.next.Store(e)
		}
	}
	if used, now := e.used.Load(), r.epoch.Load(); used != now && used != evicted {
		e.used.CompareAndSwap(used, now)
	}
	return e, nil
}

// find returns the entry for raw, which it adds if need be.
func (r *Reader) find(field string, raw []byte) (*entry, error) {
	key := entryKey{field, maphash.Bytes(r.seed, raw)}
	r.mu.RLock()
	e := r.entries[key]
	r.mu.RUnlock()
	if e != nil && bytes.Equal(e.raw, raw) {
		return e, nil
	}

	e = &entry{raw: bytes.Clone(raw)}
	var err error
	if field == "" {
		e.message, err = parseListed(e.raw)
	} else {
		e.message, err = parsePreamble(field, raw)
	}
	if err != nil {
		return nil, err
	}
	return r.add(key, e), nil
}

// add remembers e, unless another request was first with the same bytes.
func (r *Reader) add(key entryKey, e *entry) *entry {
	r.mu.Lock()
	defer r.mu.Unlock()
	rival := r.entries[key]
	if rival != nil && bytes.Equal(rival.raw, e.raw) {
		return rival
	}
	if rival != nil || e.size() > r.maxBytes {
		e.used.Store(evicted)
		return e
	}
	e.used.Store(r.epoch.Load())
	r.entries[key] = e
	r.bytes += e.size()
	if r.epochBytes += e.size(); r.epochBytes > r.maxBytes/epochsPerFill {
		r.epochBytes = 0
		r.epoch.Add(1)
	}
	if r.bytes > r.maxBytes {
		r.evict()
	}
	return e
}

// size allows for a second copy where there is one: a field's message, or a
// message without its thinking.
func (e *entry) size() int {
	if e.message != nil && e.message.Has(message.Preamble|message.Thinking|message.BoundID) {
		return 2 * (len(e.raw) + entryOverheadBytes)
	}
	return len(e.raw) + entryOverheadBytes
}

// evict frees a quarter of the memory at once, so that its cost is spread thin.
func (r *Reader) evict() {
	type aged struct {
		key  entryKey
		used int64
	}
	ages := make([]aged, 0, len(r.entries))
	for key, e := range r.entries {
		ages = append(ages, aged{key, e.used.Load()})
	}
	slices.SortFunc(ages, func(a, b aged) int { return cmp.Compare(a.used, b.used) })
	for ; r.bytes > r.maxBytes/4*3; ages = ages[1:] {
		e := r.entries[ages[0].key]
		delete(r.entries, ages[0].key)
		r.bytes -= e.size()
		e.used.Store(evicted)
		e.next.Store(nil)
	}
	// A guess must not keep an evicted entry alive.
	unlink := func(e *entry) {
		if next := e.next.Load(); next != nil && next.used.Load() == evicted {
			e.next.CompareAndSwap(next, nil)
		}
	}
	for _, e := range r.entries {
		unlink(e)
	}
	for _, e := range r.roots {
		unlink(e)
	}
}
