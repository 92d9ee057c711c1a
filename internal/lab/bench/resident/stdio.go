package resident

import (
	"bytes"
	"context"
	"fmt"
	"strconv"

	"github.com/pleat/pleat"
	stdio "github.com/pleat/pleat/internal/resident"
)

const stdioBudgetTokens = 16000

// The store is made in the row's own empty folder.
var stdioArgs = []string{"stdio", "--store", "store.db", "--budget", strconv.Itoa(stdioBudgetTokens)}

func (f *freezer) stdioCases(ctx context.Context, requests int) []Case {
	var appends, steps [][]byte
	for i := range requests {
		message := fmt.Appendf(nil, `{"id":%d,"op":"append","conversation":"bench","messages":[%s]}`, 2*i, stdioMessage(i))
		appends = append(appends, message)
		steps = append(steps, message, fmt.Appendf(nil, `{"id":%d,"op":"view","conversation":"bench"}`, 2*i+1))
	}
	return []Case{f.stdioScript(ctx, Case{Workload: "append"}, appends), f.stdioScript(ctx, Case{Workload: "view", Untimed: 1}, steps)}
}

// stdioMessage is no generator's on purpose: published figures are for exactly these bytes.
func stdioMessage(i int) string {
	if i%2 == 0 {
		return fmt.Sprintf(`{"role":"user","content":"Step %d: TestLoad%d fails in internal/part%d/load.go with a short read. `+
			`Find the cause, fix it without changing the file format, and say what you checked."}`, i, i, i%37)
	}
	return fmt.Sprintf(`{"role":"assistant","content":"readBlock%d took one call to Read for a whole block, which holds for a file `+
		`but not for a pipe. It now reads until the block is full and reports a truncated one by its offset, %d. `+
		`I added a case that feeds it a byte at a time, and ran the package's tests twice."}`, i, i*512)
}

func (f *freezer) stdioScript(ctx context.Context, c Case, requests [][]byte) Case {
	engine, err := pleat.Open(ctx, pleat.Config{Store: ":memory:"})
	if err != nil {
		f.fail(err)
		return c
	}
	defer func() { f.fail(engine.Close()) }()
	server := stdio.New(engine, stdio.Config{Budget: stdioBudgetTokens})
	var out bytes.Buffer
	return f.script(c, requests, func(request []byte) ([]byte, error) {
		out.Reset()
		err := server.Serve(ctx, bytes.NewReader(request), &out)
		if _, answer, _ := bytes.Cut(out.Bytes(), []byte(",")); err == nil && !bytes.HasPrefix(answer, []byte(`"result"`)) {
			err = fmt.Errorf("the stdio plan would time a refusal: %s", &out)
		}
		return bytes.TrimSpace(out.Bytes()), err
	})
}
