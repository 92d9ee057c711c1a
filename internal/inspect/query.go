package inspect

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"time"

	"github.com/pleat/pleat/internal/ident"
)

// A query reads a request's parameters, and keeps the first error.
type query struct {
	url.Values
	err error
}

type queryError struct{ error }

func (q *query) fail(name string, err error) {
	if err != nil && q.err == nil {
		q.err = queryError{fmt.Errorf("%s: %w", name, err)}
	}
}

func (q *query) number(name string) int {
	n, err := strconv.ParseUint(q.Get(name), 10, 31)
	if err != nil {
		q.fail(name, errors.New("give a whole number from 0 up"))
	}
	return int(n)
}

// numberOr is for a parameter that may be absent.
func (q *query) numberOr(name string, otherwise int) int {
	if !q.Has(name) {
		return otherwise
	}
	return q.number(name)
}

func (q *query) handle(name string) ident.ID {
	id, err := ident.Parse(q.Get(name))
	q.fail(name, err)
	return id
}

// handleOrZero is for a parameter that may be empty.
func (q *query) handleOrZero(name string) ident.ID {
	if q.Get(name) == "" {
		return ident.ID{}
	}
	return q.handle(name)
}

func (q *query) timeOrZero(name string) (t time.Time) {
	if text := q.Get(name); text != "" {
		q.fail(name, t.UnmarshalText([]byte(text)))
	}
	return t
}

func (q *query) runKey() runKey { return runKey{q.handle("history"), q.handleOrZero("profile")} }
