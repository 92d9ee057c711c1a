package jsontree

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// tolerant reads on past a field of an unexpected type, which servers that
// imitate an API are apt to have.
var tolerant = json.JoinOptions(Lenient, jsonv1.ReportErrorsWithLegacySemantics(true))

// Decode reads what it can of data as a T. Whatever pleat cannot read here it
// passes on, and the client or the provider judges it.
func Decode[T any](data []byte) (value T) {
	if len(data) > 0 {
		_ = json.Unmarshal(data, &value, tolerant)
	}
	return value
}

// Encode writes a value that holds only strings, numbers and valid JSON.
func Encode(value any) []byte {
	data, err := json.Marshal(value, Lenient, json.Deterministic(true))
	if err != nil {
		panic(err)
	}
	return data
}

// Present reports whether a field is there and not null.
func Present(value jsontext.Value) bool { return len(value) > 0 && value.Kind() != 'n' }
