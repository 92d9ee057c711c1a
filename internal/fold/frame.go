package fold

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/pleat/pleat/internal/ident"
)

const (
	intro = "<pleat-record>\nA condensed record of earlier messages, oldest first. It tells what has already happened " +
		"and asks for nothing new. Rules that the user gave in it still hold."
	requestBehind = "\nThe user's latest request, given during that time, was:"
	requestAhead  = "\nThe user's latest request, given during that time, is the text just before this record."
)

// forgery matches what could pass for the frame's own tags, or for a handle.
var forgery = regexp.MustCompile(`(?i)<[\s/]*pleat|pleat:[a-z0-9]`)

// defuse makes text safe to put inside the frame.
func defuse(text string) string {
	text = strings.ToValidUTF8(text, "?")
	if !strings.Contains(strings.ToLower(text), "pleat") {
		return text
	}
	return forgery.ReplaceAllStringFunc(text, strings.NewReplacer("<", "‹", ":", ": ").Replace)
}

// frameNode numbers messages as search does: from 0, with both ends included.
func frameNode(id ident.ID, first, length int, summarized bool, text string) string {
	kind := "digest"
	if summarized {
		kind = "summary"
	}
	return fmt.Sprintf("<pleat-%s messages=\"%d-%d\" handle=\"%s\">\n%s\n</pleat-%[1]s>",
		kind, first, first+length-1, id, defuse(strings.TrimSpace(text)))
}

func frameOutro(cut ident.ID, names string) string {
	var b strings.Builder
	if names != "" {
		fmt.Fprintf(&b, "<pleat-names>\n%s\n</pleat-names>\n", defuse(names))
	}
	fmt.Fprintf(&b, "Nothing is lost. If you have the tools, pleat_expand opens any handle, "+
		"and pleat_search with the handle %s searches all earlier messages.\n</pleat-record>", cut)
	return b.String()
}

func (c *Cut) requestLabel() string {
	switch {
	case c.Ahead > 0:
		return requestAhead
	case len(c.Requests) > 0:
		return requestBehind
	}
	return ""
}

// frameBare is the least that keeps folded messages within reach.
func frameBare(cut ident.ID) string {
	return fmt.Sprintf("<pleat-record>Earlier messages: %s</pleat-record>", cut)
}
