package tools

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat/internal/recall"
	"github.com/pleat/pleat/internal/record"
)

// maxNumber is past any message or size, and leaves room to add.
const maxNumber = 1 << 29

// arguments are those of either tool. The zero value of each means that it was left out.
type arguments struct {
	query, handle, cursor    string
	messages                 recall.Range
	from                     record.Speaker
	order                    recall.Order
	exact, regexp, originals bool
	limit, around, maxTokens int
}

// A scalar is an argument as text. Models write 5 for "5" and "true" for true,
// and null or "" for what they would leave out.
type scalar string

func (s *scalar) UnmarshalJSON(value []byte) error {
	switch jsontext.Value(value).Kind() {
	case 'n':
		return nil
	case '"':
		return json.Unmarshal(value, (*string)(s), jsontext.AllowInvalidUTF8(true))
	}
	*s = scalar(value)
	return nil
}

// An argumentReader remembers the first argument that is wrong.
type argumentReader struct {
	given map[string]scalar
	err   error
}

func parseArguments(text string) (arguments, error) {
	var r argumentReader
	object := []byte(cmp.Or(strings.TrimSpace(text), "{}"))
	if json.Unmarshal(object, &r.given, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)) != nil {
		return arguments{}, refusal(record.NotAnObject)
	}
	a := arguments{
		query: string(r.given["query"]), handle: r.word("handle"), cursor: r.word("cursor"), messages: r.numbers("messages"),
		from:  []record.Speaker{"", record.FromUser, record.FromAssistant, record.FromTool}[r.choice("from")],
		order: []recall.Order{recall.Best, recall.Newest, recall.Oldest}[r.choice("order")],
		exact: r.flag("exact"), regexp: r.flag("regexp"), originals: r.flag("originals"),
		limit: r.count("limit"), around: r.count("around"), maxTokens: r.count("max_tokens"),
	}
	return a, r.err
}

func parameter(name string) record.Parameter {
	for _, tool := range record.ToolsByHandle() {
		for _, p := range tool.Parameters {
			if p.Name == name {
				return p
			}
		}
	}
	panic("tools: no parameter is named " + name)
}

func (r *argumentReader) refuse(name string) {
	if r.err == nil {
		r.err = refusal(record.BadArgument(parameter(name)))
	}
}

func (r *argumentReader) word(name string) string {
	return strings.ToLower(strings.TrimSpace(string(r.given[name])))
}

func (r *argumentReader) flag(name string) bool {
	set, err := strconv.ParseBool(cmp.Or(r.word(name), "false"))
	if err != nil {
		r.refuse(name)
	}
	return set
}

func (r *argumentReader) count(name string) int {
	n, err := strconv.ParseFloat(cmp.Or(r.word(name), "0"), 64)
	if err != nil || math.IsNaN(n) {
		r.refuse(name)
		return 0
	}
	return int(min(max(n, 0), maxNumber))
}

// choice returns a place among the parameter's Choices.
func (r *argumentReader) choice(name string) int {
	choices := parameter(name).Choices
	at := slices.Index(choices, cmp.Or(r.word(name), choices[0]))
	if at < 0 {
		r.refuse(name)
	}
	return max(at, 0)
}

var numberOrRange = regexp.MustCompile(`^(\d{1,9})\s*(?:(-|–|\.\.|to)\s*(\d{1,9})?)?$`)

// numbers reads "41", "41-48" with both ends included, or "41-" for all from there on.
func (r *argumentReader) numbers(name string) recall.Range {
	if r.word(name) == "" {
		return recall.Range{}
	}
	match := numberOrRange.FindStringSubmatch(r.word(name))
	if match == nil {
		r.refuse(name)
		return recall.Range{}
	}
	first, _ := strconv.Atoi(match[1]) // Nine digits always fit.
	last, _ := strconv.Atoi(cmp.Or(match[3], match[1]))
	if match[2] != "" && match[3] == "" {
		last = max(first, maxNumber)
	}
	if last < first {
		r.refuse(name)
	}
	return recall.Range{First: first, End: last + 1}
}
