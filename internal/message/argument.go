package message

import (
	"strconv"

	"github.com/pleat/pleat/internal/jsontree"
	"github.com/pleat/pleat/internal/token"
)

// An Argument is one value passed to a tool.
type Argument struct {
	// Key is the path to the value, such as "edits[0].old".
	Key   string
	Value string
}

// maxKeyBytes keeps the keys of deeply nested arguments from outgrowing them.
const maxKeyBytes = 200

// Arguments returns a call's arguments, flattened in order and unescaped. Where
// they are not a JSON object, there is one, without a key.
func (p Piece) Arguments() []Argument {
	if p.Text == "" {
		return nil
	}
	t, err := jsontree.Scan([]byte(p.Text), jsontree.Outside)
	if err == nil {
		defer t.Release()
	}
	if err != nil || t.Root.Kind() != '{' {
		return []Argument{{Value: p.Text}}
	}
	return appendArguments(nil, "", t.Root)
}

func appendArguments(arguments []Argument, path string, v jsontree.Value) []Argument {
	if len(path) > maxKeyBytes {
		path = "…"
	}
	index := 0
	for child := range v.Children() {
		key := string(child[0].Name)
		if v.Kind() == '[' {
			key = path + "[" + strconv.Itoa(index) + "]"
		} else if path != "" {
			key = path + "." + key
		}
		index++
		switch {
		case len(child) > 1:
			arguments = appendArguments(arguments, key, child)
		case child.Kind() == '"':
			arguments = append(arguments, Argument{key, child.Str()})
		default:
			arguments = append(arguments, Argument{key, compact(child)})
		}
	}
	return arguments
}

// argumentTokens prices arguments value by value, so that a call costs the same
// in every format. What escapes cost at some providers is left to calibration.
func (p Piece) argumentTokens() int {
	t, err := jsontree.Scan([]byte(p.Text), jsontree.Outside)
	if err != nil {
		return valueTokens + token.Count(p.Text)
	}
	defer t.Release()
	tokens := 0
	for _, n := range t.Root {
		tokens += valueTokens + token.Count(string(n.Name))
		switch n.Raw[0] {
		case '{', '[':
			tokens += valueTokens // the brackets
		case '"', 't', 'f', 'n':
			tokens += token.Count(string(n.Text))
		default:
			tokens += len(n.Text) // a template may reformat a number, or spell it out by digits
		}
	}
	return tokens
}
