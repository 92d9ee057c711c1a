package agentlog

import (
	"bytes"
	"errors"
	"fmt"
	"iter"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/zstd"

	"github.com/pleat/pleat/internal/bounded"
	"github.com/pleat/pleat/internal/dialect"
)

const (
	space     = " \t\r\n"
	zstdMagic = "\x28\xb5\x2f\xfd"

	// maxDamagedRows is more than crashes explain.
	maxDamagedRows = 20
)

// lenient passes on what agents write when they cut a string in two, such as half a surrogate pair.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true), jsontext.PreserveRawStrings(true))

// A row is one JSON value of a log.
type row struct {
	line int // from 1
	raw  []byte
}

func (r row) decode(into any) error {
	err := json.Unmarshal(r.raw, into, lenient)
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
		return fmt.Errorf("line %d: the value at %q is not of the kind that this agent writes", r.line, wrong.JSONPointer)
	}
	return err
}

// rowsOf yields the rows in any layout, or in one array. After one that is damaged it goes on at
// the next line that opens an object, and it gives up after too many.
func rowsOf(data []byte) iter.Seq2[row, error] {
	return func(yield func(row, error) bool) {
		dec := new(jsontext.Decoder)
		rest, line := data, 1
		skip := func(n int) {
			line += bytes.Count(rest[:n], []byte("\n"))
			rest = rest[n:]
		}
		between := space
		if bytes.HasPrefix(bytes.TrimLeft(data, space), []byte("[")) {
			between += "[,]"
		}
		for damaged := 0; damaged <= maxDamagedRows; {
			skip(len(rest) - len(bytes.TrimLeft(rest, between)))
			if len(rest) == 0 {
				return
			}
			dec.Reset(bytes.NewBuffer(rest), lenient)
			raw, err := dec.ReadValue()
			length := len(raw)
			if err == nil && raw.Kind() != '{' {
				err = errors.New("not an object")
			}
			if err != nil {
				damaged++
				length = bytes.Index(rest, []byte("\n{"))
			}
			if length < 0 {
				length = len(rest)
			}
			if !yield(row{line, rest[:length]}, err) {
				return
			}
			skip(length)
		}
	}
}

// split returns the whole rows. It passes over one that a crash or a write in
// progress has cut off, as the agents themselves do.
func (l *Log) split(data []byte) ([]row, error) {
	var rows []row
	var damaged []int
	for r, err := range rowsOf(data) {
		if err != nil {
			damaged = append(damaged, r.line)
		} else {
			rows = append(rows, r)
		}
	}
	if len(damaged) > maxDamagedRows {
		return nil, fmt.Errorf("line %d and many after it are not JSON objects: give the log as its agent saved it", damaged[0])
	}
	for _, line := range damaged {
		l.warn("line %d is cut off or damaged, and was left out", line)
	}
	return rows, nil
}

func decompress(data []byte) ([]byte, error) {
	in, err := zstd.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	defer in.Close()
	plain, err := bounded.Read(nil, in, dialect.MaxDocumentBytes)
	if errors.Is(err, bounded.ErrTooLarge) {
		return nil, fmt.Errorf("decompressed, it is over the limit of %d MiB", dialect.MaxDocumentBytes>>20)
	} else if err != nil {
		return nil, fmt.Errorf("decompressing it: %w", err)
	}
	return plain, nil
}

// unquote returns the text of a JSON string, and nothing for any other value.
func unquote(v jsontext.Value) string {
	if v.Kind() != '"' {
		return ""
	}
	text, _ := jsontext.AppendUnquote(nil, v) // what is not UTF-8 is replaced
	return string(text)
}

// A content is a list of parts, which agents may write as one string or one part alone.
type content[Part any] []Part

func (c *content[Part]) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() == '[' || dec.PeekKind() == 'n' {
		return json.UnmarshalDecode(dec, (*[]Part)(c))
	}
	raw, err := dec.ReadValue()
	if err != nil {
		return err
	}
	if raw.Kind() == '"' {
		raw = fmt.Appendf(nil, `{"type":"text","text":%s}`, []byte(raw))
	}
	*c = make([]Part, 1)
	return json.Unmarshal(raw, &(*c)[0], lenient)
}
