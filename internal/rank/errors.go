package rank

// An Error is a refused request. Both fields are fixed and hold nothing of the input.
type Error struct {
	Code   string
	Advice string
}

func (e *Error) Error() string { return e.Code + ": " + e.Advice }

var (
	errEmpty      = &Error{"empty_request", "send a JSON object, and no blank lines"}
	errTooLarge   = &Error{"request_too_large", "keep a request within 12,288 bytes"}
	errJSON       = &Error{"invalid_json", "send one JSON object, or with --stream one on each line"}
	errUnicode    = &Error{"invalid_unicode", "send UTF-8, with no unpaired surrogate"}
	errType       = &Error{"invalid_type", "send candidates as an array of objects, and every other value as a string"}
	errUnknownKey = &Error{"unknown_key", "use only schema, request, candidates and provenance, and in a candidate id and text"}
	errRepeatKey  = &Error{"duplicate_key", "give each key once"}
	errSchema     = &Error{"invalid_schema", "set schema to " + RequestSchema}
	errCount      = &Error{"invalid_candidate_count", "send 1 to 8 candidates"}
	errProvenance = &Error{"invalid_provenance", "give a provenance of up to 128 bytes that matches " + identifierPattern}
	errID         = &Error{"invalid_id", "give each candidate an id of up to 64 bytes that matches " + identifierPattern}
	errRepeatID   = &Error{"duplicate_id", "give each candidate its own id"}
	errTextBytes  = &Error{"text_too_long", "keep the request and each text within 512 bytes, raw and normalized"}
	errWords      = &Error{"invalid_word_count", "give the request and each text 1 to 32 words"}
)
