package api

import (
	"regexp"
	"slices"

	"github.com/pleat/pleat/internal/jsontree"
)

// harmlessTool matches the types of the tools that the client runs, and of those of a provider's that only read.
var harmlessTool = regexp.MustCompile(`^($|function$|custom$|namespace$|bash_|text_editor_|computer|memory_|local_shell$|shell$|apply_patch$|` +
	`tool_search|web_search|web_fetch|file_search)`)

// allowsText reports whether a request's tool_choice lets its model answer without a call.
func allowsText(d *Document) bool {
	choice := d.Field("tool_choice")
	return ReadToolChoice(d) == FreeTools || jsontree.Decode[string](choice) == "none" || jsontree.Decode[Typed](choice).Type == "none"
}

// HasEffects reports whether a request may have a tool that the provider runs and that does more than read.
func HasEffects(d *Document) bool {
	return slices.ContainsFunc(jsontree.Decode[[]listedTool](d.Field("tools")), listedTool.hasEffects)
}

type listedTool struct {
	Type        string `json:"type"`
	Environment Typed  `json:"environment"`
}

func (t listedTool) hasEffects() bool {
	hostedShell := t.Type == "shell" && t.Environment.Type != "" && t.Environment.Type != "local"
	return hostedShell || !harmlessTool.MatchString(t.Type)
}
