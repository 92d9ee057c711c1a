package record

import "fmt"

// The names under which a model is offered recall.
const (
	SearchTool = "pleat_search"
	ExpandTool = "pleat_expand"
)

// What the tools say of themselves, and in their answers.
const (
	SearchDescription = "Search the earlier messages of this conversation, which the pleat-record has condensed. " +
		"Use it when you need a detail that the record leaves out. Each hit has a handle that pleat_expand opens."
	ExpandDescription = "Open a pleat: handle and read what is behind it, a page at a time: " +
		"the finer summaries under a summary, the messages under those, or the whole of a shortened message."
	HitsHeading = "Found in the record of this conversation, best first:"
	NoHits      = "No message matches. Try other words, or an exact search for part of a name."
	NoHandle    = "the handle is empty: pass the one at the end of the pleat-record; if there is no such record, you can already see every message"
)

// SearchArguments are what a model gives SearchTool.
type SearchArguments struct {
	Query  string `json:"query" jsonschema:"Words, a name or an error message to look for."`
	Handle string `json:"handle" jsonschema:"The handle given for pleat_search at the end of the pleat-record. The handle of a summary or digest searches only its messages."`
	Exact  bool   `json:"exact,omitempty" jsonschema:"Find the query exactly as written, even inside a word."`
	Regexp bool   `json:"regexp,omitempty" jsonschema:"Read the query as an RE2 regular expression."`
	Limit  int    `json:"limit,omitempty" jsonschema:"The most hits to return: 8 by default, up to 30."`
}

// ExpandArguments are what a model gives ExpandTool.
type ExpandArguments struct {
	Handle    string `json:"handle" jsonschema:"Any handle that starts with pleat:, copied whole."`
	Query     string `json:"query,omitempty" jsonschema:"Puts what matches first, or opens a long message at the matching passage."`
	Originals bool   `json:"originals,omitempty" jsonschema:"Skip the summaries in between and give the messages."`
	Cursor    string `json:"cursor,omitempty" jsonschema:"From the end of the previous page. Keep the other arguments the same."`
	MaxTokens int    `json:"max_tokens,omitempty" jsonschema:"The size of a page: 2000 by default, from 200 to 4000."`
}

// Recalled returns a message, or a node over some messages, as a heading line and its text.
func Recalled(handle, kind string, index, messages int, continued bool, text string) string {
	heading := fmt.Sprintf("%s message %d, %s", handle, index, kind)
	if messages > 0 {
		heading = fmt.Sprintf("%s %s of %d messages", handle, kind, messages)
	}
	if continued {
		heading += ", continued"
	}
	return "[" + heading + "]\n" + text + "\n"
}

// NextPage ends a page that is not the last.
func NextPage(cursor string) string {
	return "[There is more: repeat this request with cursor " + cursor + "]\n"
}
