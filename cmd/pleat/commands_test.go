package main

import (
	"fmt"
	"io"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/pleat/pleat/internal/lab/surface"
)

func testParser(t testing.TB) *kong.Kong {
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

var (
	shellWord  = regexp.MustCompile(`(?m)\\\r?\n|\n|#.*$|(\$\([^)]*\)|'[^']*'|"[^"]*"|\S)+`)
	separator  = regexp.MustCompile(`^[\n|&;]`)
	redirect   = regexp.MustCompile(`^\d?[<>#]`)
	assignment = regexp.MustCompile(`^\w+=`)
)

// simpleCommands returns the words of each command in a shell script, without its variables and redirections.
func simpleCommands(script string) (all [][]string) {
	var words []string
	ended := false
	for _, word := range shellWord.FindAllString(script+"\n", -1) {
		switch {
		case separator.MatchString(word):
			if len(words) > 0 {
				all = append(all, words)
			}
			words, ended = nil, false
		case redirect.MatchString(word):
			ended = true
		case ended, word[0] == '\\', len(words) == 0 && assignment.MatchString(word):
		default:
			words = append(words, strings.Trim(word, `'"`))
		}
	}
	return all
}

// pleatArgs returns the arguments of a command, if it is a call of pleat.
func pleatArgs(words []string) (args []string, ok bool) {
	for _, name := range [][]string{{"pleat"}, {"./pleat"}, {"go", "run", "./cmd/pleat"}} {
		if len(words) > len(name) && slices.Equal(words[:len(name)], name) {
			return words[len(name):], true
		}
	}
	return nil, false
}

// invocations returns the arguments of each call of pleat in a shell script.
func invocations(script string) (all [][]string) {
	for _, words := range simpleCommands(script) {
		if args, ok := pleatArgs(words); ok {
			all = append(all, args)
		}
	}
	return all
}
