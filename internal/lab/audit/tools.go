package audit

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat/internal/lab/fake"
)

// A schema is as much of JSON Schema as it takes to call a tool.
type schema struct {
	Type       jsontext.Value    `json:"type"` // a name, or a list of them
	Enum       []jsontext.Value  `json:"enum"`
	Required   []string          `json:"required"`
	Properties map[string]schema `json:"properties"`
}

func (s schema) is(name string) bool { return strings.Contains(string(s.Type), `"`+name+`"`) }

// filler returns a harmless value for a required argument that the audit has no use for.
func (s schema) filler() any {
	switch {
	case len(s.Enum) > 0:
		return s.Enum[0]
	case s.is("null"):
		return nil
	case s.is("integer"), s.is("number"):
		return 10_000 // Enough as a limit on lines, or as a timeout in milliseconds.
	case s.is("boolean"):
		return false
	case s.is("array"):
		return []string{}
	case s.is("object"):
		return struct{}{}
	}
	return "Read the next part"
}

// invoke returns a call of tool with the arguments given, and fillers for the other required ones.
func (s schema) invoke(tool string, arguments map[string]any) fake.Invocation {
	for _, name := range s.Required {
		if _, given := arguments[name]; !given {
			arguments[name] = s.Properties[name].filler()
		}
	}
	text, _ := json.Marshal(arguments, lenient, json.Deterministic(true)) // It holds only strings and values read from JSON.
	return fake.Invocation{Name: tool, Arguments: string(text)}
}

// argument returns the first property, by name, that matches pattern and is free text.
func (s schema) argument(pattern *regexp.Regexp) string {
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		if pattern.MatchString(name) && len(s.Properties[name].Enum) == 0 {
			return name
		}
	}
	return ""
}

func schemaOf(tool fake.Tool) (s schema) {
	_ = json.Unmarshal(tool.Schema, &s, lenient) // What does not decode offers no arguments.
	return s
}

var (
	shellTool       = regexp.MustCompile(`(?i)bash|shell|exec|terminal|command|^(sh|run)$`)
	commandArgument = regexp.MustCompile(`(?i)^(cmd|commands?|command_?line|script)$`)
	readTool        = regexp.MustCompile(`(?i)(^|_)(read|view|cat|open)(_?(text_)?file)?$`)
	pathArgument    = regexp.MustCompile(`(?i)^(\w*path|file|file_?name|target_file)$`)
)

// A reader makes the call with which an agent reads a file.
type reader func(path string) fake.Invocation

// findReader returns the agent's shell tool, else its read tool, else nil.
func findReader(tools []fake.Tool) reader {
	var fallback reader
	for _, tool := range tools {
		s := schemaOf(tool)
		command, file := s.argument(commandArgument), s.argument(pathArgument)
		switch {
		case tool.Freeform && tool.Name == "exec": // Codex's code mode: JavaScript that calls the real tools.
			return func(path string) fake.Invocation {
				call := s.invoke("", map[string]any{"cmd": cat(path)})
				return fake.Invocation{Name: tool.Name, Arguments: fmt.Sprintf("text((await tools.exec_command(%s)).output)", call.Arguments)}
			}
		case command != "" && shellTool.MatchString(tool.Name):
			return func(path string) fake.Invocation {
				var value any = cat(path)
				if list := s.Properties[command].is("array"); list && command == "commands" {
					value = []string{cat(path)}
				} else if list {
					value = []string{"cat", path}
				}
				return s.invoke(tool.Name, map[string]any{command: value})
			}
		case file != "" && readTool.MatchString(tool.Name) && fallback == nil:
			fallback = func(path string) fake.Invocation { return s.invoke(tool.Name, map[string]any{file: path}) }
		}
	}
	return fallback
}

func cat(path string) string {
	return "cat '" + strings.ReplaceAll(filepath.ToSlash(path), "'", `'\''`) + "'"
}
