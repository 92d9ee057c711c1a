package sqlstore

import (
	"encoding/binary"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
)

// Each list of columns is in the order that the function after it reads.

const messageColumns = `id, place, raw, checksum`

func (s *Store) scanMessage(r *Row) store.Message {
	m := store.Message{ID: r.ID(), Index: r.Int(), Raw: r.Bytes()}
	if sum := r.Int64(); sum == noChecksum && s.Intact != nil {
		m.Damaged = !s.Intact(m)
	} else {
		m.Damaged = altered(m.Raw, sum)
	}
	return m
}

const blobColumns = `id, data, checksum`

func scanBlob(r *Row) store.Blob {
	b := store.Blob{ID: r.ID(), Data: r.Bytes()}
	b.Damaged = altered(b.Data, r.Int64())
	return b
}

const cutColumns = `id, history, data, checksum`

func scanCut(r *Row) store.Cut {
	c := store.Cut{ID: r.ID(), History: r.ID(), Data: r.Bytes()}
	c.Damaged = altered(c.Data, r.Int64())
	return c
}

const calibrationColumns = `model, data`

func scanCalibration(r *Row) store.Calibration {
	return store.Calibration{Model: r.Text(), Data: r.Bytes()}
}

const nameColumns = `n.name, n.version, n.history, n.viewed, n.lead, n.format, n.used`

func scanNamed(r *Row) store.Named {
	return store.Named{Name: r.Text(), Version: r.Int64(), History: r.ID(), Viewed: r.ID(), Lead: r.IDs(), Format: r.Text(), Used: r.Time()}
}

const nodeColumns = `id, level, length, weight, busy, failures, members, fence, written_at, digest, digest_checksum, summary, summary_checksum`

func (l *lostTexts) scanNode(r *Row) store.Node {
	n := store.Node{
		ID: r.ID(), Level: r.Int(), Length: r.Int(), Weight: r.Int(), Busy: r.Time(), Failures: r.Int(),
		Members: r.IDs(), Leased: r.Int64() != 0, History: r.ID(),
	}
	n.Digest = l.check(n.ID, "digest", r.Bytes(), r.Int64())
	n.Summary = l.check(n.ID, "summary", r.Bytes(), r.Int64())
	return n
}

const stepColumns = `h.id, s.profile, s.generation, s.at, s.refusal, s.input, s.cache_read, s.cache_write, s.output,
	s.rehearsal, s.model, s.cut, s.lead, s.blobs, s.data, s.has_asides`

func scanStep(r *Row) store.Step {
	return store.Step{
		StepKey:   store.StepKey{History: r.ID(), Profile: r.ID(), Generation: r.Int()},
		At:        r.Time(),
		Outcome:   scanOutcome(r),
		Rehearsal: r.Int() != 0,
		Model:     r.Text(), Cut: r.ID(), Lead: r.IDs(), Blobs: r.IDs(), Data: r.Bytes(),
		HasAsides: r.Int() != 0,
	}
}

func scanOutcome(r *Row) store.Outcome {
	return store.Outcome{Refusal: store.Refusal(r.Int()), Input: r.Int(), CacheRead: r.Int(), CacheWrite: r.Int(), Output: r.Int()}
}

const (
	callFigures = `c.id, h.id, c.profile, c.generation, c.purpose, c.model, c.at, c.status,
	c.refusal, c.input, c.cache_read, c.cache_write, c.output`
	callColumns = callFigures + `, c.aside`
)

func scanCallFigures(r *Row) store.Call {
	return store.Call{
		ID: r.ID(), Step: store.StepKey{History: r.ID(), Profile: r.ID(), Generation: r.Int()},
		Purpose: store.Purpose(r.Text()), Model: r.Text(), At: r.Time(), Status: r.Int(), Outcome: scanOutcome(r),
	}
}

func scanCall(r *Row) store.Call {
	c := scanCallFigures(r)
	if aside := r.Bytes(); len(aside) > 0 {
		c.Aside = aside
	}
	return c
}

const historyColumns = `key, id, used, base, format, lead, rewritten, appended, last_reply`

func scanHistory(r *Row) store.History {
	return store.History{
		Length: historyKey(r.Int64()).length(), ID: r.ID(), Used: r.Time(), Base: r.ID(), Format: r.Text(),
		Lead: r.IDs(), Rewritten: unpackRewrites(r.Bytes()), Appended: r.IDs(), LastReply: r.ID(),
	}
}

// rewriteBytes is the size of a packed rewrite: its index, then its message.
const rewriteBytes = LengthBits/8 + ident.Size

func packRewrites(rewrites []store.Rewrite) []byte {
	packed := make([]byte, 0, len(rewrites)*rewriteBytes)
	for _, r := range rewrites {
		packed = append(binary.BigEndian.AppendUint32(packed, uint32(r.Index)), r.Message[:]...)
	}
	return packed
}

func unpackRewrites(packed []byte) (rewrites []store.Rewrite) {
	for ; len(packed) >= rewriteBytes; packed = packed[rewriteBytes:] {
		rewrites = append(rewrites, store.Rewrite{Index: int(binary.BigEndian.Uint32(packed)), Message: ident.ID(packed[LengthBits/8:])})
	}
	return rewrites
}
