package relay

import (
	"bytes"
	"log/slog"
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/message"
)

// compactionCues are how agents ask a model to summarize their history.
var compactionCues = []string{
	"Your task is to create a detailed summary of th",      // Claude Code
	"You are performing a CONTEXT CHECKPOINT COMPACTION",   // Codex
	"Create a new anchored summary from the conversation",  // opencode
	"Here is the summary of the conversation before the <", // opencode, later times
	"The messages above are a conversation to summarize",   // pi
	"The messages above are NEW conversation messages",     // pi, later times
	"This is the PREFIX of a turn that was too large",      // pi, within a turn
	"generate the updated <state_snapshot>",                // Gemini CLI
}

// warnOfCompaction tells the user of an agent that compacts its own history.
// pleat cannot prevent that, and what the agent drops is out of the model's reach.
func (t *Transport) warnOfCompaction(messages []*message.Message, byServer bool) {
	by := "its model"
	if byServer {
		by = "the provider"
	} else if !asksForCompaction(messages) {
		return
	}
	t.warnOnce("the agent has its history compacted behind the proxy, and its model cannot recall what that drops: "+
		"unless you asked for it, turn the agent's compaction off, as pleat wrap does, or lower the budget", slog.String("by", by))
}

// asksForCompaction looks for a cue in the user's text at the end of a history.
func asksForCompaction(messages []*message.Message) bool {
	for _, m := range slices.Backward(messages) {
		if m.Role != message.System {
			return m.Role == message.User && hasCue(m)
		}
	}
	return false
}

func hasCue(m *message.Message) bool {
	if !m.Has(message.Text) {
		return false
	}
	return slices.ContainsFunc(compactionCues, func(cue string) bool {
		// Nearly every message is ruled out before it is decoded.
		return bytes.Contains(m.Raw, []byte(cue)) && slices.ContainsFunc(m.Pieces(), func(p message.Piece) bool {
			return p.Kind == message.TextPiece && strings.Contains(p.Text, cue)
		})
	})
}
