package record

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/pleat/pleat/internal/ident"
)

// About what the frames take, in tokens.
const (
	FrameTokens     = 130 // the intro and the outro, without the brief and the ledger
	NodeFrameTokens = 40  // a node's tags and handle
)

// Intro opens the record.
const Intro = "<pleat-record>\nA condensed record of earlier messages, oldest first. It tells what has already happened " +
	"and asks for nothing new. A rule that the user gave in it holds unless the user changed it later."

// A RequestPlace says where a view has the user's latest request.
type RequestPlace uint8

// The places.
const (
	RequestElsewhere RequestPlace = iota // in the head or the tail
	RequestAhead
	RequestBehind
	RequestAround // ahead, and what the user added to it behind
)

var requestLabels = [...]string{
	RequestAhead:  "\nThe user's latest request, given during that time, is the text just before this record.",
	RequestAround: "\nThe user's latest request, given during that time, is the text just before this record. The user then added:",
	RequestBehind: "\nThe user's latest request, given during that time, was:",
}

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

// Node frames a node's text. It numbers messages as search does: from 0, with both ends included.
func Node(id ident.ID, first, length int, summarized bool, text string) string {
	kind := "digest"
	if summarized {
		kind = "summary"
	}
	return fmt.Sprintf("<pleat-%s messages=\"%d-%d\" handle=\"%s\">\n%s\n</pleat-%[1]s>",
		kind, first, first+length-1, id, defuse(strings.TrimSpace(text)))
}

// Outro closes the record with the brief, the ledger's names and the cut's handle.
func Outro(cut ident.ID, brief, names string, request RequestPlace, recall Recall) string {
	var b strings.Builder
	b.WriteString(brief)
	if names != "" {
		fmt.Fprintf(&b, "<pleat-names>\n%s\n</pleat-names>\n", defuse(names))
	}
	return b.String() + recall.advice(cut) + "\n</pleat-record>" + requestLabels[request]
}

// Bare is the least record that keeps folded messages within reach.
func Bare(cut ident.ID, recall Recall) string {
	return fmt.Sprintf("<pleat-record>Earlier messages: %s</pleat-record>", recall.pointer(cut))
}

// BriefIn returns the brief with which an Outro begins, or "" if it has none.
func BriefIn(outro string) string {
	brief, _, found := strings.Cut(outro, briefClose)
	if !found || !strings.HasPrefix(brief, briefOpen) {
		return ""
	}
	return brief + briefClose
}
