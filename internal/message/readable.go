package message

import (
	"iter"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat/internal/jsontree"
)

// visible yields the strings, numbers and booleans in v that a person could read.
func visible(v jsontree.Value) iter.Seq[jsontree.Value] {
	return func(yield func(jsontree.Value) bool) {
		for i := 0; i < len(v); i++ {
			inner := v[i : i+int(v[i].Size)]
			switch {
			case inner.Is(Mark | Unreadable):
				i += len(inner) - 1
			case len(inner) == 1 && !inner.Empty() && !yield(inner):
				return
			}
		}
	}
}

// compact returns v without layout, needless escapes or cache marks.
func compact(v jsontree.Value) string {
	if v == nil {
		return ""
	}
	compact, _ := jsontext.AppendFormat(nil, unmark(v).Render(nil, v), jsontree.Lenient) // it has been scanned
	return string(compact)
}

// readable returns what is visible in v, a line for each value. With labels,
// values that are not plain text are named; without, they are left out.
func readable(v jsontree.Value, labels bool) string {
	var b strings.Builder
	for leaf := range visible(v) {
		var label string
		switch name := string(leaf[0].Name); name {
		case "", "text", "thinking", "summary", "content", "data":
		default:
			if !labels {
				continue
			}
			label = name + ": "
		}
		if b.Len() > 0 {
			b.WriteByte('\n')
		}
		b.WriteString(label)
		b.Write(leaf[0].Text)
	}
	return b.String()
}
