package record

// What ends the last result of a reply's last round.
const (
	AnswerNow = "\n\nThat was the last look at the record for this reply. Go on now with what you have, and say what you could not find."
	CallNow   = "\n\nThat was the last look at the record for this reply. Call one of your other tools now."
)

// Unanswered ends a reply whose model only went on searching. The user reads it, and later the model.
const Unanswered = "I looked through the earlier part of this conversation, and could not finish within this reply. Ask me to go on."
