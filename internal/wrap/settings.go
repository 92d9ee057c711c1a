package wrap

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// askTimeout bounds the agent's own commands, which may fetch a list of models.
const askTimeout = time.Minute

// getenv returns a variable of the user's environment.
func (s *Session) getenv(name string) string {
	for _, variable := range slices.Backward(s.config.Environ) {
		key, value, _ := strings.Cut(variable, "=")
		if key == name || runtime.GOOS == "windows" && strings.EqualFold(key, name) {
			return value
		}
	}
	return ""
}

func (s *Session) home() string {
	if runtime.GOOS == "windows" {
		return s.getenv("USERPROFILE")
	}
	return s.getenv("HOME")
}

// options returns the agent's arguments up to any "--".
func (s *Session) options() []string {
	args := s.config.Command[1:]
	if end := slices.Index(args, "--"); end >= 0 {
		return args[:end]
	}
	return args
}

// has reports whether the agent is given one of these flags.
func (s *Session) has(flags ...string) bool {
	return slices.ContainsFunc(s.options(), func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return slices.Contains(flags, name)
	})
}

// An option is a flag with its value, which take up Command[start:end].
type option struct {
	value      string
	start, end int
}

// find returns each use of a flag that takes a value, under any of its names.
func (s *Session) find(flags ...string) (found []option) {
	args := s.options()
	for i := 0; i < len(args); i++ {
		for _, flag := range flags {
			rest, ok := strings.CutPrefix(args[i], flag)
			isShort := len(flag) == len("-c")
			if ok && rest == "" && i+1 < len(args) {
				found = append(found, option{args[i+1], i + 1, i + 3})
				i++
				break
			} else if ok && rest != "" && (isShort || rest[0] == '=') {
				found = append(found, option{strings.TrimPrefix(rest, "="), i + 1, i + 2})
				break
			}
		}
	}
	return found
}

// value returns that of a flag's last use, or "".
func (s *Session) value(flags ...string) string {
	found := s.find(flags...)
	if len(found) == 0 {
		return ""
	}
	return found[len(found)-1].value
}

// absolute resolves a path as the agent would.
func (s *Session) absolute(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(s.config.Folder, path)
}

// folderAndAbove returns a folder and all that hold it, innermost first.
func folderAndAbove(folder string) []string {
	folders := []string{folder}
	for filepath.Dir(folder) != folder {
		folder = filepath.Dir(folder)
		folders = append(folders, folder)
	}
	return folders
}

// repositoryOf returns the root of the Git repository that holds a folder, or the folder.
func repositoryOf(folder string) string {
	for _, root := range folderAndAbove(folder) {
		if _, err := os.Stat(filepath.Join(root, ".git")); err == nil {
			return root
		}
	}
	return folder
}

// command returns one of the agent's own, such as the one that prints its settings.
func (s *Session) command(ctx context.Context, folder string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, s.program, args...)
	cmd.Dir = folder
	cmd.Env = append(slices.Clone(s.config.Environ), "PWD="+folder)
	cmd.WaitDelay = time.Second
	return cmd
}

// readText returns a file's text, which is empty if there is no such file.
func readText(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return data, err
}

// readSettings lays a file of settings over those in target.
func readSettings(path string, target any) error {
	text, err := readText(path)
	if err != nil {
		return err
	}
	return decodeSettings(path, text, target)
}

// decodeSettings reads JSON that may be empty, or have comments and trailing commas.
// Its error quotes none of the text, which may hold a key.
func decodeSettings(source string, text []byte, target any) error {
	if len(bytes.TrimSpace(text)) == 0 {
		return nil
	}
	plain, err := hujson.Standardize(slices.Concat(text, []byte("\n")))
	if err != nil {
		return fmt.Errorf("%s is not valid JSON: mend it", source)
	}
	err = json.Unmarshal(plain, target, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if shape, ok := errors.AsType[*json.SemanticError](err); ok {
		return fmt.Errorf("%s has the wrong kind of value at %q: mend it", source, shape.JSONPointer)
	}
	return err
}

// withSettings returns a JSON object with more values, whose objects are merged
// into its own. Its members keep their order, on which an agent's rules may depend.
func withSettings(source string, text []byte, more any) ([]byte, error) {
	var base jsontext.Value
	if err := decodeSettings(source, text, &base); err != nil {
		return nil, err
	}
	added, err := json.Marshal(more, json.Deterministic(true))
	if err != nil || len(base) == 0 {
		return added, err
	}
	into, _ := hujson.Parse(base) // both are valid by now
	from, _ := hujson.Parse(added)
	merge(&into, from)
	into.Minimize()
	return into.Pack(), nil
}

func merge(into *hujson.Value, from hujson.Value) {
	target, isObject := into.Value.(*hujson.Object)
	source, bothObjects := from.Value.(*hujson.Object)
	if !isObject || !bothObjects {
		*into = from
		return
	}
	for _, member := range source.Members {
		found := false
		for i, own := range target.Members {
			if own.Name.Value.(hujson.Literal).String() == member.Name.Value.(hujson.Literal).String() {
				merge(&target.Members[i].Value, member.Value.Clone())
				found = true
			}
		}
		if !found {
			target.Members = append(target.Members, member)
		}
	}
}

// isOn reads a variable that is a switch.
func isOn(value string) bool {
	return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(strings.TrimSpace(value)))
}
