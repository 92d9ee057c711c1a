// Package itf reads the Informal Trace Format, in which Quint writes its runs.
package itf

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Read returns a trace's states, each decoded from a plain JSON object with a
// member per variable. Integers must fit 64 bits. Sets and tuples become
// arrays, and a map with integers or strings for keys becomes an object.
func Read[State any](trace []byte) ([]State, error) {
	var file struct {
		Vars   []string         `json:"vars"`
		States []map[string]any `json:"states"`
	}
	if err := json.Unmarshal(trace, &file); err != nil {
		return nil, fmt.Errorf("not an ITF trace: %w", err)
	}
	if len(file.Vars) == 0 || len(file.States) == 0 {
		return nil, errors.New("not an ITF trace: it has no variables or no states")
	}
	states := make([]State, len(file.States))
	for i, state := range file.States {
		if err := decode(state, file.Vars, &states[i]); err != nil {
			return nil, fmt.Errorf("state %d: %w", i, err)
		}
	}
	return states, nil
}

func decode(state map[string]any, vars []string, into any) (err error) {
	values := make(map[string]any, len(vars))
	for _, name := range vars {
		if _, done := values[name]; done {
			continue
		}
		if values[name], err = plain(state[name]); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	data, err := json.Marshal(values, json.Deterministic(true))
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into, json.MatchCaseInsensitiveNames(true))
}

// plain takes the ITF wrappers off a value. It may change the value in place.
func plain(value any) (_ any, err error) {
	switch v := value.(type) {
	case bool, string:
		return v, nil
	case []any:
		for i := range v {
			if v[i], err = plain(v[i]); err != nil {
				return nil, err
			}
		}
		return v, nil
	case map[string]any:
		for name, member := range v {
			if name != "" && name[0] == '#' {
				if len(v) > 1 {
					return nil, fmt.Errorf("%q is not alone in its object", name)
				}
				return unwrap(name, member)
			}
			if v[name], err = plain(member); err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
		}
		return v, nil
	case nil:
		return nil, errors.New("the value is missing")
	default:
		return nil, fmt.Errorf("the number %v is not a #bigint", v)
	}
}

func unwrap(tag string, content any) (any, error) {
	digits, isText := content.(string)
	items, isList := content.([]any)
	switch {
	case tag == "#bigint" && isText:
		n, err := strconv.ParseInt(digits, 10, 64)
		return jsontext.Value(strconv.FormatInt(n, 10)), err
	case (tag == "#set" || tag == "#tup") && isList:
		return plain(items)
	case tag == "#map" && isList:
		return plainMap(items)
	}
	return nil, fmt.Errorf("%q is unknown or malformed", tag)
}

func plainMap(entries []any) (any, error) {
	if _, err := plain(entries); err != nil {
		return nil, err
	}
	object := make(map[string]any, len(entries))
	for _, entry := range entries {
		pair, _ := entry.([]any)
		if len(pair) != 2 {
			return nil, errors.New("a #map entry is not a pair")
		}
		switch key := pair[0].(type) {
		case string:
			object[key] = pair[1]
		case jsontext.Value:
			object[string(key)] = pair[1]
		default:
			return nil, errors.New("a #map key is neither an integer nor a string")
		}
	}
	if len(object) < len(entries) {
		return nil, errors.New("a #map repeats a key")
	}
	return object, nil
}
