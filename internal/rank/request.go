package rank

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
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
	for i, c := range s {
		if !isPlain(c) && (c < 'A' || c > 'Z') && (i == 0 || c != '.' && c != '_' && c != '-') {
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

// A decoder reads requests token by token: reflection and an allocation for
// each string would cost more than the ranking does.
type decoder struct {
	json   jsontext.Decoder
	source bytes.Buffer
	line   string // one copy of the input, which the request's strings share
	err    error  // the first fault, after which nothing more is read
}

// The decoder finds repeated keys itself, with a bit for each of the few that it knows.
var decodeOptions = []jsontext.Options{jsontext.AllowDuplicateNames(true)}

var (
	requestKeys   = []string{"schema", "request", "provenance", "candidates"}
	candidateKeys = []string{"id", "text"}
)

func (d *decoder) decode(line []byte, q *request) error {
	if len(line) > maxRequestBytes {
		return errTooLarge
	}
	if len(bytes.TrimSpace(line)) == 0 {
		return errEmpty
	}
	d.source, d.line, d.err = *bytes.NewBuffer(line), string(line), nil
	d.json.Reset(&d.source, decodeOptions...)
	*q = request{ids: q.ids[:0], texts: q.texts[:0]}

	d.object(requestKeys, func(key string) {
		switch key {
		case "schema":
			q.schema = d.string()
		case "request":
			q.query = d.string()
		case "provenance":
			q.provenance = d.string()
		case "candidates":
			for d.expect('['); d.before(']'); {
				d.candidate(q)
			}
		}
	})
	if d.err == nil {
		if _, err := d.json.ReadToken(); !errors.Is(err, io.EOF) {
			return errJSON
		}
	}
	if errors.Is(d.err, errJSON) && jsontext.Value(line).IsValid(decodeOptions[0], jsontext.AllowInvalidUTF8(true)) {
		return errUnicode
	}
	return d.err
}

func (d *decoder) candidate(q *request) {
	var id, text string
	d.object(candidateKeys, func(key string) {
		if key == "id" {
			id = d.string()
		} else {
			text = d.string()
		}
	})
	q.ids, q.texts = append(q.ids, id), append(q.texts, text)
}

// object reads an object that has each of keys at most once, and no other.
func (d *decoder) object(keys []string, readValue func(key string)) {
	var seen uint
	for d.expect('{'); d.before('}'); {
		switch i := slices.Index(keys, d.string()); {
		case d.err != nil:
		case i < 0:
			d.err = errUnknownKey
		case seen&(1<<i) != 0:
			d.err = errRepeatKey
		default:
			seen |= 1 << i
			readValue(keys[i])
		}
	}
}

// before reports whether an element comes before end, and reads end if not.
func (d *decoder) before(end jsontext.Kind) bool {
	if d.err == nil && d.json.PeekKind() == end {
		d.expect(end)
		return false
	}
	return d.err == nil
}

func (d *decoder) expect(kind jsontext.Kind) {
	if token, err := d.json.ReadToken(); err != nil {
		d.err = errJSON
	} else if token.Kind() != kind {
		d.err = errType
	}
}

func (d *decoder) string() string {
	value, err := d.json.ReadValue()
	if err != nil {
		d.err = errJSON
		return ""
	}
	if value.Kind() != '"' {
		d.err = errType
		return ""
	}
	end := int(d.json.InputOffset())
	if text := d.line[end-len(value)+1 : end-1]; strings.IndexByte(text, '\\') < 0 {
		return text
	}
	text, _ := jsontext.AppendUnquote(nil, value) // ReadValue has checked it
	return string(text)
}
