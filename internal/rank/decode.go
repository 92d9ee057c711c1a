package rank

import (
	"slices"
	"unicode/utf8"
	"unsafe"

	"github.com/go-json-experiment/json/jsontext"
)

var (
	requestKeys   = []string{"schema", "request", "provenance", "candidates"}
	candidateKeys = []string{"id", "text"}

	// isLiteral marks the bytes that stand for themselves in a JSON string.
	isLiteral = byteSet(func(c byte) bool { return ' ' <= c && c < utf8.RuneSelf && c != '"' && c != '\\' })
)

// decode reads line into q, whose strings share its memory: q is good only for
// as long as line is unchanged.
func (q *request) decode(line []byte) error {
	if len(line) > maxRequestBytes {
		return errTooLarge
	}
	*q = request{ids: q.ids[:0], texts: q.texts[:0]}
	d := decoder{rest: unsafe.String(unsafe.SliceData(line), len(line))}
	if d.skipSpace(); d.rest == "" {
		return errEmpty
	}
	d.object(requestKeys, func(key string) {
		switch key {
		case "schema":
			q.schema = d.string()
		case "request":
			q.query = d.string()
		case "provenance":
			q.provenance = d.string()
		case "candidates":
			for more := d.open('[', ']'); more; more = d.next(']') {
				d.candidate(q)
			}
		}
	})
	if d.skipSpace(); d.err == nil && d.rest == "" {
		return nil
	}
	switch value, lax := jsontext.Value(line), jsontext.AllowDuplicateNames(true); {
	case value.IsValid(lax):
		return d.err
	case value.IsValid(lax, jsontext.AllowInvalidUTF8(true)):
		return errUnicode
	default:
		return errJSON
	}
}

// A decoder walks the one shape that a request has. Even token by token, the
// JSON library cost more than the ranking, so it is left the escapes, and the
// naming of what is wrong.
type decoder struct {
	rest string
	err  error // the first fault, supposing that the text is JSON
}

func (d *decoder) fail(err error) {
	if d.err == nil {
		d.rest, d.err = "", err
	}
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
	for more := d.open('{', '}'); more; more = d.next('}') {
		switch i := slices.Index(keys, d.string()); {
		case i < 0:
			d.fail(errUnknownKey)
		case seen&(1<<i) != 0:
			d.fail(errRepeatKey)
		default:
			seen |= 1 << i
			d.expect(':')
			readValue(keys[i])
		}
	}
}

// open enters an object or array, and reports whether it has an element.
func (d *decoder) open(start, end byte) bool { return d.expect(start) && !d.accept(end) }

// next reports whether there is another element, and reads the end if not.
func (d *decoder) next(end byte) bool { return !d.accept(end) && d.expect(',') }

func (d *decoder) expect(c byte) bool {
	if !d.accept(c) {
		d.fail(errType)
	}
	return d.err == nil
}

func (d *decoder) accept(c byte) bool {
	if d.skipSpace(); d.rest == "" || d.rest[0] != c {
		return false
	}
	d.rest = d.rest[1:]
	return true
}

func (d *decoder) skipSpace() {
	for d.rest != "" && (d.rest[0] == ' ' || d.rest[0] == '\n' || d.rest[0] == '\r' || d.rest[0] == '\t') {
		d.rest = d.rest[1:]
	}
}

func (d *decoder) string() string {
	d.skipSpace()
	s, end := d.rest, 1
	if !d.expect('"') {
		return ""
	}
	for end < len(s) && isLiteral[s[end]] {
		end++
	}
	if end < len(s) && s[end] == '"' {
		d.rest = s[end+1:]
		return s[1:end]
	}
	for ; end < len(s) && s[end] != '"'; end++ {
		if s[end] == '\\' {
			end++
		}
	}
	end = min(end+1, len(s))
	d.rest = s[end:]
	text, err := jsontext.AppendUnquote(nil, s[:end])
	if err != nil {
		d.fail(errJSON)
	}
	return string(text)
}
