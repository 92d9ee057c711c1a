package rank

import (
	"encoding/binary"
	"slices"
)

// RequestSchema is the value of a request's schema key.
const RequestSchema = "riido-short-behavior-claim-v1"

// The protocol's limits.
const (
	maxRequestBytes    = 12288
	maxCandidates      = 8
	maxTextBytes       = 512
	maxTextWords       = 32
	maxIDBytes         = 64
	maxProvenanceBytes = 128

	identifierPattern = "[A-Za-z0-9][A-Za-z0-9._-]*"
)

// A request is a decoded line. A missing key leaves a value that check refuses.
type request struct {
	schema, query, provenance string
	ids, texts                []string
}

func (q *request) check() error {
	switch {
	case q.schema != RequestSchema:
		return errSchema
	case len(q.ids) == 0 || len(q.ids) > maxCandidates:
		return errCount
	case !isIdentifier(q.provenance, maxProvenanceBytes):
		return errProvenance
	}
	for i, id := range q.ids {
		if !isIdentifier(id, maxIDBytes) {
			return errID
		}
		if slices.Contains(q.ids[:i], id) {
			return errRepeatID
		}
	}
	return nil
}

func (d document) check() error {
	if len(d.raw) > maxTextBytes || len(d.normalized) > maxTextBytes {
		return errTextBytes
	}
	if d.words == 0 || d.words > maxTextWords {
		return errWords
	}
	return nil
}

func isIdentifier(s string, maxBytes int) bool {
	for i, c := range []byte(s) {
		if !isPlain[c] && (c < 'A' || c > 'Z') && (i == 0 || c != '.' && c != '_' && c != '-') {
			return false
		}
	}
	return s != "" && len(s) <= maxBytes
}

// appendInput appends what input_sha256 covers.
func (q *request) appendInput(dst []byte) []byte {
	dst = appendSized(appendSized(appendSized(dst, q.schema), q.query), q.provenance)
	for i, id := range q.ids {
		dst = appendSized(appendSized(dst, id), q.texts[i])
	}
	return dst
}

func appendSized[T string | []byte](dst []byte, field T) []byte {
	return append(binary.BigEndian.AppendUint64(dst, uint64(len(field))), field...)
}
