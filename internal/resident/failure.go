package resident

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/pleat/pleat"
	"github.com/pleat/pleat/internal/catalog"
)

// Clients match on these codes, so they never change.
const (
	codeLineTooLong    = "line_too_long"
	codeInvalidJSON    = "invalid_json"
	codeUnknownOp      = "unknown_op"
	codeInvalidRequest = "invalid_request"
	codeNotFound       = "not_found"
	codeInUse          = "in_use"
	codeTooLarge       = "too_large"
	codeInternal       = "internal"
)

// A failure is the error of a response.
type failure struct {
	Code    string `json:"code"`
	Message string `json:"message"`

	// The numbers of a pleat.TooLargeError.
	Needed int  `json:"needed,omitzero"`
	Fixed  *int `json:"fixed,omitzero"`
	Budget int  `json:"budget,omitzero"`
}

func (f *failure) Error() string { return f.Code + ": " + f.Message }

func refuse(code, format string, args ...any) *failure {
	return &failure{Code: code, Message: fmt.Sprintf(format, args...)}
}

func failureOf(err error) *failure {
	if f, ok := errors.AsType[*failure](err); ok {
		return f
	}
	f := &failure{Code: codeInternal, Message: err.Error()}
	switch tooLarge, ok := errors.AsType[*pleat.TooLargeError](err); {
	case ok:
		f.Code, f.Needed, f.Fixed, f.Budget = codeTooLarge, tooLarge.Needed, &tooLarge.Fixed, tooLarge.Budget
	case errors.As(err, new(*pleat.ExhaustedError)):
		f.Code = codeTooLarge
	case errors.Is(err, pleat.ErrInvalid):
		f.Code = codeInvalidRequest
	case errors.Is(err, pleat.ErrNotFound):
		f.Code = codeNotFound
	case errors.Is(err, catalog.ErrSpared):
		f.Code = codeInUse
	}
	return f
}

// misshapen words a decoding error, whose own text speaks of Go's types.
func misshapen(op string, err error) *failure {
	var key string
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		key = semantic.JSONPointer.LastToken()
	}
	if errors.Is(err, json.ErrUnknownName) {
		return refuse(codeInvalidRequest, "%s takes no %.40q: docs/reference/protocol.md lists its keys", op, key)
	}
	return refuse(codeInvalidRequest, "%.40q has the wrong type: docs/reference/protocol.md lists the keys of %s", key, op)
}
