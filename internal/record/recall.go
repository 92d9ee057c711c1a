package record

// The names under which a model is offered recall.
const (
	SearchTool = "pleat_search"
	ExpandTool = "pleat_expand"
)

// A Tool is what a model is told of one of the recall tools.
type Tool struct {
	Name, Description string
	Parameters        []Parameter
}

// A Parameter is one of a tool's arguments. Type is as JSON Schema names it.
type Parameter struct {
	Name, Type, Description string
	// Choices, if any, start with the default, for a model that must fill in every argument.
	Choices  []string
	Required bool
}

const (
	searchPurpose = "Search all earlier messages of this conversation, including those that the pleat-record condenses. " +
		"Use it before you guess at a detail, ask again or redo work."
	expandPurpose = "Read earlier messages in full, images too, by number; or open a pleat: handle."
)

var (
	searchParameters = []Parameter{
		{Name: "query", Type: "string", Description: "Words or names that the message would hold.", Required: true},
		{Name: "order", Type: "string", Description: "newest shows what finally became of something.", Choices: []string{"best", "newest", "oldest"}},
		{Name: "from", Type: "string", Choices: []string{"anyone", string(FromUser), string(FromAssistant), string(FromTool)}},
		{Name: "messages", Type: "string", Description: "Only this range, such as 40-90."},
		{Name: "exact", Type: "boolean", Description: "Match the query as written, even inside a word."},
		{Name: "regexp", Type: "boolean", Description: "In RE2 syntax."},
	}
	expandParameters = []Parameter{
		{Name: "messages", Type: "string", Description: "A number or a range, such as 41 or 41-48."},
		{Name: "around", Type: "integer", Description: "Also this many messages before and after."},
		{Name: "query", Type: "string", Description: "Starts at what matches."},
		{Name: "cursor", Type: "string", Description: "From the end of the last page."},
	}
)

// Tools returns the tools of a model whose conversation is known. They are in
// every request, so they are short.
func Tools() []Tool {
	return []Tool{
		{SearchTool, searchPurpose, searchParameters},
		{ExpandTool, expandPurpose, append([]Parameter{{Name: "handle", Type: "string"}}, expandParameters...)},
	}
}

// ToolsByHandle returns the tools of a model that must name its conversation.
func ToolsByHandle() []Tool {
	search := append([]Parameter{
		{Name: "handle", Type: "string", Required: true,
			Description: "The handle at the end of the pleat-record. That of a summary or digest searches only its messages."},
		{Name: "limit", Type: "integer", Description: "The most hits, up to 30. By default, as many as fit in 2000 tokens."},
	}, searchParameters...)
	expand := append([]Parameter{
		{Name: "handle", Type: "string", Required: true,
			Description: "Any handle that starts with pleat:, copied whole. With messages, the one at the end of the pleat-record."},
		{Name: "originals", Type: "boolean", Description: "Skip the summaries in between and give the messages."},
		{Name: "max_tokens", Type: "integer", Description: "The size of a page: 2000 by default, up to 4000."},
	}, expandParameters...)
	return []Tool{{SearchTool, searchPurpose, search}, {ExpandTool, expandPurpose, expand}}
}
