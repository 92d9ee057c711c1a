// Package servers tests the proxy against real servers and a real model. run.sh
// installs them, and runs these tests where only loopback can be reached.
package servers

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pleat/pleat/internal/lab/fake"
)

const (
	modelName = "smol"
	// startTimeout allows for LiteLLM's imports on a busy machine.
	startTimeout = 10 * time.Minute
)

// A server is a running program that serves the model.
type server struct {
	url    string
	window int
	// computed, for a server whose usage may leave out the cache, tells what its latest call really used.
	computed func() fake.Usage
	// omitsCache is set if the input of a Messages stream is only what was not cached.
	omitsCache bool
	// manglesCalls is set if a Messages stream loses the start of a call's arguments.
	manglesCalls bool
}

func modelFile(t *testing.T) string {
	t.Helper()
	file := os.Getenv("PLEAT_TEST_MODEL")
	if file == "" {
		t.Skip("needs real servers: run e2e/servers/run.sh")
	}
	return file
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func writeFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// logFile returns a new file that outlasts the test.
func logFile(t *testing.T, name string) *os.File {
	file := must(os.Create(filepath.Join(os.Getenv("OUT"), strings.ReplaceAll(t.Name(), "/", "-")+"."+name+".log")))
	t.Cleanup(func() { _ = file.Close() })
	return file
}

func freePort() string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer func() { _ = listener.Close() }()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

// start runs a program until the test ends, waits for a URL to answer, and returns the name of its log.
func start(t *testing.T, cmd *exec.Cmd, ready string) string {
	t.Helper()
	log := logFile(t, filepath.Base(cmd.Path))
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	ended := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(ended)
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		<-ended
	})
	for deadline := time.After(startTimeout); !answers(t, ready); {
		select {
		case <-time.After(200 * time.Millisecond):
		case <-ended:
			t.Fatalf("%s ended: see %s", cmd.Path, log.Name())
		case <-deadline:
			t.Fatalf("%s did not start: see %s", cmd.Path, log.Name())
		}
	}
	return log.Name()
}

func answers(t *testing.T, url string) bool {
	response, err := http.DefaultClient.Do(must(http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)))
	if err != nil {
		return false
	}
	_ = response.Body.Close()
	return response.StatusCode == http.StatusOK
}

func runLlama(t *testing.T, window int, source ...string) server {
	port := freePort()
	s := server{url: "http://127.0.0.1:" + port, window: window}
	start(t, exec.Command("llama-server", append(source,
		"--port", port, "--ctx-size", strconv.Itoa(window), "--parallel", "1", "--threads", os.Getenv("THREADS"), "--temp", "0",
		"--jinja", "--chat-template-file", must(filepath.Abs("testdata/tools.jinja")),
	)...), s.url+"/health")
	return s
}

func startLlama(t *testing.T, window int) server {
	return runLlama(t, window, "--model", modelFile(t), "--alias", modelName)
}

// startLlamaRouter starts a server that loads the model when it is first asked for.
func startLlamaRouter(t *testing.T, window int) server {
	models := t.TempDir()
	if err := os.Symlink(modelFile(t), filepath.Join(models, modelName+".gguf")); err != nil {
		t.Fatal(err)
	}
	return runLlama(t, window, "--models-dir", models)
}

// ollamaSlot is the line of its log that tells of the cache.
var ollamaSlot = regexp.MustCompile(`loading cache slot.* prompt=(\d+) used=(\d+)`)

func startOllama(t *testing.T, window int) server {
	modelfile := fmt.Sprintf("FROM %s\nPARAMETER num_thread %s\nPARAMETER temperature 0\nPARAMETER repeat_penalty 1\nTEMPLATE \"\"\"%s\"\"\"\n",
		modelFile(t), os.Getenv("THREADS"), must(os.ReadFile("testdata/tools.gotmpl")))
	s := server{url: "http://127.0.0.1:" + freePort(), window: window}
	ollama := func(args ...string) *exec.Cmd {
		cmd := exec.Command("ollama", args...)
		cmd.Env = append(os.Environ(), "OLLAMA_HOST="+s.url, "OLLAMA_CONTEXT_LENGTH="+strconv.Itoa(window), "OLLAMA_NO_CLOUD=1",
			"OLLAMA_KEEP_ALIVE=1h", "OLLAMA_DEBUG=1")
		return cmd
	}
	log := start(t, ollama("serve"), s.url)
	s.computed = func() fake.Usage {
		slots := ollamaSlot.FindAllStringSubmatch(string(must(os.ReadFile(log))), -1)
		last := slots[len(slots)-1]
		return fake.Usage{Input: must(strconv.Atoi(last[1])), CacheRead: must(strconv.Atoi(last[2]))}
	}
	if output, err := ollama("create", modelName, "--file", writeFile(t, "Modelfile", modelfile)).CombinedOutput(); err != nil {
		t.Fatalf("ollama create: %v\n%s", err, output)
	}
	return s
}

// startLiteLLM starts it in front of llama.cpp.
func startLiteLLM(t *testing.T, window int) server {
	behind := &tap{server: startLlama(t, window)}
	config := fmt.Sprintf(`model_list:
  - model_name: %[1]s
    litellm_params: {model: hosted_vllm/%[1]s, api_base: "%[2]s/v1", api_key: dummy}
    model_info: {max_input_tokens: %[3]d}
`, modelName, behind.serve(t), window)
	port := freePort()
	s := server{url: "http://127.0.0.1:" + port, window: window, omitsCache: true, manglesCalls: true}
	s.computed = func() fake.Usage { return behind.last().usage }
	cmd := exec.Command("litellm", "--host", "127.0.0.1", "--port", port, "--telemetry", "False", "--config", writeFile(t, "config.yaml", config))
	cmd.Env = append(os.Environ(), "LITELLM_LOCAL_MODEL_COST_MAP=True")
	start(t, cmd, s.url+"/health/liveliness")
	return s
}
