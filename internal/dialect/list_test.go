package dialect_test

import (
	"bytes"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/pleat/pleat/internal/dialect"
)

func TestALongListKeepsItsOrderAndItsFirstError(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	raws := make([][]byte, 1000)
	for i := range raws {
		raws[i] = fmt.Appendf(nil, `{"role":"user","content":"%d"}`, i%700)
	}
	reader := dialect.NewReader(1 << 20)
	messages, err := dialect.List(reader, raws)
	if err != nil || len(messages) != len(raws) {
		t.Fatalf("%d messages: %v", len(messages), err)
	}
	for i, m := range messages {
		if !bytes.Equal(m.Raw, raws[i]) {
			t.Fatalf("message %d is %s", i, m.Raw)
		}
	}
	raws[660], raws[670] = []byte("1"), []byte("2")
	if _, err := dialect.List(reader, raws); err == nil || !strings.HasPrefix(err.Error(), "message 660: ") {
		t.Errorf("got %v", err)
	}
}
