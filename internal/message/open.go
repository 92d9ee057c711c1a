package message

// TakesUserText reports whether the user's text may be added at the end of a
// request: it ends with the user's turn or a result, and no server's tool is still running.
func TakesUserText(messages []*Message) bool {
	if len(messages) == 0 {
		return false
	}
	if last := messages[len(messages)-1]; last.Role != User && !last.Has(Result) {
		return false
	}
	running := map[string]bool{}
	for _, m := range messages {
		if m.Role == User && m.Has(Text) {
			clear(running) // the provider took this text, so they had ended
		}
		for _, l := range m.links {
			switch l.kind {
			case ServerAsks:
				running[l.id] = true
			case ServerAnswers:
				delete(running, l.id)
			case Asks, Answers:
			}
		}
	}
	return len(running) == 0
}
