// Package fleet tests several real proxy processes on one PostgreSQL.
package fleet

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/pleat/pleat/internal/store/postgres/pgtest"
)

func needPostgres(t testing.TB) {
	t.Helper()
	if os.Getenv(pgtest.Variable) == "" {
		t.Skipf("needs PostgreSQL: export %s=$(.ci/postgres start)", pgtest.Variable)
	}
}

func output(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	var messages bytes.Buffer
	cmd.Stderr = &messages
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &messages)
	}
	return strings.TrimSpace(string(out))
}

func buildPleat(t testing.TB) string {
	t.Helper()
	binary := filepath.Join(t.TempDir(), "pleat")
	output(t, exec.Command("go", "build", "-o", binary, "../../cmd/pleat"))
	return binary
}

// startDatabase starts a server for this test alone, since the test crashes it.
func startDatabase(t *testing.T) (url string, crashAndRestart func()) {
	// The server's user cannot enter the test's own temporary folder.
	dir, err := os.MkdirTemp("", "pleat-fleet-")
	if err != nil {
		t.Fatal(err)
	}
	control := func(verb string) string {
		cmd := exec.Command("../../.ci/postgres", verb)
		cmd.Env = append(os.Environ(), "PLEAT_TEST_POSTGRES_DIR="+dir)
		return output(t, cmd)
	}
	t.Cleanup(func() { control("stop") })
	return control("start"), func() { control("restart") }
}

// A replica is one proxy process.
type replica struct {
	url  string
	kill func()
	// log is complete once kill has returned.
	log bytes.Buffer
}

// startReplica starts a proxy, and returns a function that waits until it listens.
func startReplica(t testing.TB, binary string, flags ...string) func() *replica {
	t.Helper()
	cmd := exec.Command(binary, append([]string{"proxy", "--listen", "127.0.0.1:0", "--log-format", "json"}, flags...)...)
	cmd.Env = []string{"HOME=" + t.TempDir()}
	pipe, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	r, listening := &replica{}, make(chan string, 1)
	var logging sync.WaitGroup
	logging.Go(func() {
		defer close(listening)
		for lines := bufio.NewScanner(io.TeeReader(pipe, &r.log)); lines.Scan(); {
			var line struct {
				Message string `json:"msg"`
				URL     string `json:"url"`
			}
			if json.Unmarshal(lines.Bytes(), &line) == nil && line.Message == "listening" {
				listening <- line.URL
			}
		}
	})
	r.kill = sync.OnceFunc(func() {
		_ = cmd.Process.Kill()
		logging.Wait()
		_ = cmd.Wait() // it was killed
	})
	t.Cleanup(r.kill)
	return func() *replica {
		if r.url = <-listening; r.url == "" {
			t.Fatalf("a replica did not start:\n%s", &r.log)
		}
		return r
	}
}

// replicaHeader tells the provider which process a request, or a summary made for it, came through.
const replicaHeader = "X-Replica"

// A balancer deals requests round robin.
type balancer struct {
	base http.RoundTripper

	mu       sync.Mutex
	replicas []*replica
	dealt    int
}

func (b *balancer) RoundTrip(request *http.Request) (*http.Response, error) {
	b.mu.Lock()
	b.dealt++
	r := b.replicas[b.dealt%len(b.replicas)]
	b.mu.Unlock()
	request = request.Clone(request.Context())
	request.URL.Host = strings.TrimPrefix(r.url, "http://")
	request.Header.Set(replicaHeader, r.id())
	return b.base.RoundTrip(request)
}

func (r *replica) id() string { return fmt.Sprintf("%p", r) }

// replace puts a new process in another's place, and returns the old one.
func (b *balancer) replace(i int, r *replica) *replica {
	b.mu.Lock()
	defer b.mu.Unlock()
	r, b.replicas[i] = b.replicas[i], r
	return r
}
