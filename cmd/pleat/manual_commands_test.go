package main

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

// exampleSession is the one input that a reader is sure to have.
const exampleSession = "examples/session.jsonl"

// othersPrograms are those in the docs that a test can neither run nor parse.
var othersPrograms = []string{"docker", "echo", "export", "git", "install", "my-agent", "npm", "opencode", "pip", "systemctl"}

// output runs pleat in this process, with the store that the environment names, and returns what it prints.
func output(t *testing.T, args ...string) string {
	t.Helper()
	var out, log bytes.Buffer
	if status := run(t.Context(), args, &console{strings.NewReader(""), &out, &log}); status != 0 {
		t.Fatalf("pleat %q exits with %d: %s", args, status, &log)
	}
	return out.String()
}

// useNewStore leaves the commands nothing of the user's.
func useNewStore(t *testing.T) {
	testParser(t)
	t.Setenv("PLEAT_STORE", filepath.Join(t.TempDir(), "pleat.db"))
}

func TestManualCommandsWork(t *testing.T) {
	for _, p := range manualPages(t) {
		for _, b := range p.blocks() {
			if b.language != "sh" {
				continue
			}
			checkPaths(t, p, b.text)
			for _, words := range simpleCommands(b.text) {
				args, isPleat := pleatArgs(words)
				switch {
				case isPleat:
					checkPleat(t, p, args)
				case words[0] == "go":
					checkGo(t, p, words)
				case !repositoryPath.MatchString(words[0]) && !slices.Contains(othersPrograms, words[0]):
					t.Errorf("%s shows %q, which no test checks", p.name, words)
				}
			}
		}
	}
}

func TestManualCommandsInTheTextParse(t *testing.T) {
	for _, p := range manualPages(t) {
		for _, span := range captures("`([^`]+)`", p.prose()) {
			checkPaths(t, p, span)
			for _, words := range simpleCommands(strings.ReplaceAll(span, "\n", " ")) {
				if words[0] == "go" {
					checkGo(t, p, words)
				}
				args, isPleat := pleatArgs(words)
				if !isPleat || args[0] == "…" {
					continue
				}
				// A trace does not miss what is required, which a sentence may leave out.
				if traced, err := kong.Trace(testParser(t), args); err != nil {
					t.Fatal(err)
				} else if traced.Error != nil {
					t.Errorf("%s names pleat %q: %v", p.name, args, traced.Error)
				}
			}
		}
	}
}

// checkPleat parses a command, and runs it if it has its input.
func checkPleat(t *testing.T, p page, args []string) {
	if _, err := testParser(t).Parse(args); err != nil {
		t.Errorf("%s shows pleat %q: %v", p.name, args, err)
	} else if slices.Contains(args, exampleSession) {
		useNewStore(t)
		output(t, args...)
	}
}

// repositoryPath matches one that is not a pattern.
var repositoryPath = regexp.MustCompile(`(?:^|[\s(])(?:\./)?((?:\.ci|clients|cmd|docs|e2e|examples|formal|internal)/[\w/-]*(?:\.\w+)?)`)

func checkPaths(t *testing.T, p page, text string) {
	for _, match := range repositoryPath.FindAllStringSubmatch(text, -1) {
		if _, err := os.Stat(match[1]); err != nil {
			t.Errorf("%s names a path: %v", p.name, err)
		}
	}
}

// checkGo fails for a pattern that selects no test, with which go test would pass in silence.
func checkGo(t *testing.T, p page, words []string) {
	var functions []string
	for _, word := range words {
		if word == "." || strings.HasPrefix(word, "./") {
			files, _ := filepath.Glob(word + "/*_test.go") // fails only for a bad pattern
			for _, file := range files {
				functions = append(functions, captures(`(?m)^func (\w+)\(`, readText(t, file))...)
			}
		}
	}
	for flag, prefix := range map[string]string{"-run": "Test", "-bench": "Benchmark"} {
		i := slices.Index(words, flag)
		if i < 0 || words[i+1] == "^$" {
			continue
		}
		top, _, _ := strings.Cut(words[i+1], "/")
		selects := func(name string) bool {
			return strings.HasPrefix(name, prefix) && regexp.MustCompile(top).MatchString(name)
		}
		if !slices.ContainsFunc(functions, selects) {
			t.Errorf("%s shows %q, whose %s selects nothing", p.name, words, flag)
		}
	}
}

func TestManualFirstCommandFolds(t *testing.T) {
	var calls [][]string
	for _, b := range manualPages(t)[0].blocks() {
		calls = append(calls, invocations(b.text)...)
	}
	i := slices.IndexFunc(calls, func(args []string) bool { return slices.Contains(args, exampleSession) })
	if i < 0 {
		t.Fatal("the README has no command for", exampleSession)
	}
	useNewStore(t)
	if report := output(t, calls[i]...); !regexp.MustCompile(`Refolds +[1-9]`).MatchString(report) {
		t.Errorf("pleat %q folds nothing:\n%s", calls[i], report)
	}
}

func TestManualConfigFileIsRead(t *testing.T) {
	found := false
	for _, p := range manualPages(t) {
		for _, b := range p.blocks() {
			if b.language != "toml" {
				continue
			}
			found = true
			file := filepath.Join(t.TempDir(), "config.toml")
			if err := os.WriteFile(file, []byte(b.text), 0o600); err != nil {
				t.Fatal(err)
			}
			// The proxy needs an upstream, which only the file gives.
			if _, err := testParser(t).Parse([]string{"proxy", "--config", file}); err != nil {
				t.Errorf("%s: %v", p.name, err)
			}
		}
	}
	if !found {
		t.Error("the manual shows no config file")
	}
}
