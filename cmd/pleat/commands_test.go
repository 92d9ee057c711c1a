package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/pleat/pleat/internal/lab/surface"
)

func testParser(t *testing.T) *kong.Kong {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "PLEAT_") {
			t.Setenv(name, "") // to have it put back
			_ = os.Unsetenv(name)
		}
	}
	t.Setenv("PLEAT_CONFIG", os.DevNull)
	return newParser(t.Context(), &console{out: io.Discard, err: io.Discard})
}

func TestCommandLine(t *testing.T) {
	var lines []string
	for _, command := range commands(testParser(t).Model.Node) {
		name := command.FullPath()
		lines = append(lines, name)
		if command.DefaultCmd != nil {
			lines = append(lines, name+" means "+command.DefaultCmd.FullPath())
		}
		for i, argument := range command.Positional {
			lines = append(lines, fmt.Sprintf("%s, argument %d: %s", name, i+1, describe(argument)))
		}
		for _, flag := range command.Flags {
			if !flag.Hidden {
				lines = append(lines, fmt.Sprintf("%s --%s: %s", name, flag.Name, describe(flag.Value)))
			}
		}
	}
	surface.Compare(t, "testdata/commands.txt", lines)
}

func describe(v *kong.Value) string {
	kind := v.Target.Type()
	if kind.Kind() == reflect.Pointer {
		kind = kind.Elem()
	}
	parts := []string{regexp.MustCompile(`\w+\.`).ReplaceAllString(kind.String(), "")}
	note := func(label, value string) {
		if value != "" {
			parts = append(parts, label+value)
		}
	}
	if v.Required {
		parts = append(parts, "required")
	}
	note("one of ", strings.ReplaceAll(v.Enum, ",", "|"))
	note("default ", v.Default)
	if flag := v.Flag; flag != nil {
		note("short -", strings.Trim(string(flag.Short), "\x00"))
		for _, variable := range flag.Envs {
			note("$", strings.Trim(variable, "-"))
		}
	}
	return strings.Join(parts, ", ")
}

func TestEveryHelpHasAnExample(t *testing.T) {
	for _, command := range commands(testParser(t).Model.Node) {
		_, examples, _ := strings.Cut(command.Detail, "Example")
		found := false
		for _, args := range invocations(examples) {
			parsed, err := testParser(t).Parse(args)
			if err != nil {
				t.Errorf("the help of %s shows %q: %v", command.FullPath(), args, err)
			} else if strings.HasPrefix(parsed.Selected().FullPath(), command.FullPath()) {
				found = true
			}
		}
		if !found {
			t.Errorf("the help of %s has no example of it", command.FullPath())
		}
	}
}

func TestTheManualsCommandsParse(t *testing.T) {
	pages, _ := filepath.Glob("../../docs/*.md") // fails only for a bad pattern
	shellBlock, count := regexp.MustCompile("(?s)```(sh|console)\r?\n(.*?)```"), 0
	for _, page := range append(pages, "../../README.md") {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, block := range shellBlock.FindAllStringSubmatch(string(text), -1) {
			script := block[2]
			if block[1] == "console" {
				script = strings.Join(regexp.MustCompile(`(?m)^\$ .*`).FindAllString(script, -1), "\n")
			}
			for _, args := range invocations(script) {
				if count++; slices.Contains(args, "--help") || slices.Contains(args, "--version") {
					continue // which would exit
				}
				if _, err := testParser(t).Parse(args); err != nil {
					t.Errorf("%s shows %q: %v", page, args, err)
				}
			}
		}
	}
	if count == 0 {
		t.Error("found no command in the manual")
	}
}

var (
	shellWord = regexp.MustCompile(`'[^']*'|"[^"]*"|\\\r?\n|\n|\S+`)
	program   = regexp.MustCompile(`(?m)(^[ $]*|[|&;] +)(\w+=\S+ )*(go run \./cmd/|\./)?pleat `)
	operator  = regexp.MustCompile(`^\d?[\n|&;<>#]`)
)

// invocations returns the arguments of each call of pleat in a shell script.
func invocations(script string) (all [][]string) {
	for _, match := range program.FindAllStringIndex(script, -1) {
		var args []string
		for _, word := range shellWord.FindAllString(script[match[1]:], -1) {
			if operator.MatchString(word) {
				break
			} else if word[0] != '\\' {
				args = append(args, strings.Trim(word, `'"`))
			}
		}
		all = append(all, args)
	}
	return all
}
