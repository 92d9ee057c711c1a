package itf

import (
	"bytes"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"
)

func traceOf(value string) []byte {
	return []byte(`{"#meta":{},"vars":["x"],"states":[{"#meta":{"index":0},"x":` + value + `}]}`)
}

const everyKind = `{"n":{"#bigint":"-9007199254740993"},"set":{"#set":["a"]},"pair":{"#tup":[true,false]},` +
	`"byNode":{"#map":[[{"#bigint":"7"},[{"#bigint":"1"}]]]},"byName":{"#map":[["k","v"]]}}`

var malformed = map[string]string{
	`null`:                               "missing",
	`3`:                                  "not a #bigint",
	`{"#bigint":"1e3"}`:                  "invalid syntax",
	`{"#bigint":"99999999999999999999"}`: "out of range",
	`{"#bigint":"1","y":true}`:           "not alone",
	`{"#set":"a"}`:                       "malformed",
	`{"#unserializable":"Int"}`:          "unknown",
	`{"#map":[["k"]]}`:                   "not a pair",
	`{"#map":[[true,true]]}`:             "neither",
	`{"#map":[["k",true],["k",true]]}`:   "repeats",
	`[`:                                  "not an ITF trace",
}

func TestRead(t *testing.T) {
	type value struct {
		N      int64
		Set    []string
		Pair   [2]bool
		ByNode map[int][]int
		ByName map[string]string
	}
	got, err := Read[struct{ X value }](traceOf(everyKind))
	if err != nil {
		t.Fatal(err)
	}
	want := value{-9007199254740993, []string{"a"}, [2]bool{true, false}, map[int][]int{7: {1}}, map[string]string{"k": "v"}}
	if diff := cmp.Diff(want, got[0].X); diff != "" {
		t.Error(diff)
	}
}

func TestMalformedTracesAreRefused(t *testing.T) {
	for value, want := range malformed {
		if _, err := Read[struct{}](traceOf(value)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", value, err, want)
		}
	}
	for _, trace := range []string{`{}`, `{"vars":["x"],"states":[]}`, `{"vars":["x"],"states":[{"y":true}]}`} {
		if _, err := Read[struct{}]([]byte(trace)); err == nil {
			t.Errorf("%s was accepted", trace)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(traceOf(everyKind))
	for value := range malformed {
		f.Add(traceOf(value))
	}
	f.Fuzz(func(t *testing.T, trace []byte) {
		first, err := Read[jsontext.Value](trace)
		second, again := Read[jsontext.Value](trace)
		if (err == nil) != (again == nil) || err == nil && len(first) == 0 {
			t.Fatalf("read %d states with %v, and then %v", len(first), err, again)
		}
		for i, state := range first {
			if state.Kind() != '{' || !state.IsValid() || !bytes.Equal(state, second[i]) {
				t.Fatalf("state %d is %s, and then %s", i, state, second[i])
			}
		}
	})
}
