package main

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/alecthomas/kong"
	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxConfigBytes is far more than all the settings take.
const maxConfigBytes = 1 << 20

// A configFile gives flags their values where neither the command line nor a variable does.
type configFile struct {
	path string
	// own has what a command's table sets, and shared what is set above the tables, for any command.
	own    map[*kong.Flag]any
	shared map[string]any
}

// BeforeResolve is called by the flag parser.
func (*cli) BeforeResolve(line *kong.Context) error {
	path, _ := line.FlagValue(flagNamed(line.Model.Node, "config")).(string)
	if path == "" {
		if path = defaultConfigPath(); path == "" {
			return nil
		}
	}
	file, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("the config file: %w", err)
	}
	defer func() { _ = file.Close() }() // it is only read
	config, err := readConfig(path, file, line.Model.Node)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	line.AddResolver(kong.ResolverFunc(config.resolve))
	return nil
}

// defaultConfigPath is empty if there is no such file. The working directory is
// never looked in, since a file there could send a key to another upstream.
func defaultConfigPath() string {
	folder := os.Getenv("XDG_CONFIG_HOME")
	if !filepath.IsAbs(folder) {
		folder, _ = os.UserConfigDir() // a service may have none
	}
	path := filepath.Join(folder, "pleat", "config.toml")
	if _, err := os.Stat(path); err != nil || folder == "" {
		return ""
	}
	return path
}

func readConfig(path string, in io.Reader, root *kong.Node) (*configFile, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), maxConfigBytes+1))
	if err != nil {
		return nil, err
	} else if len(text) > maxConfigBytes {
		return nil, errors.New("it is too large to be a config file")
	}
	var table map[string]any
	if err := toml.Unmarshal(text, &table); err != nil {
		return nil, fmt.Errorf(`%s. It is TOML, as in: store = "~/pleat.db"`, tomlFault(string(text), err))
	}
	c := &configFile{path: path, own: map[*kong.Flag]any{}, shared: map[string]any{}}
	return c, c.add(table, root, "")
}

// tomlFault says where an error is. It names a pasted character itself, since the library names only its first byte.
func tomlFault(text string, err error) string {
	cause := strings.TrimPrefix(err.Error(), "toml: ")
	syntax, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return cause
	}
	line, column := syntax.Position()
	if lines := strings.Split(text, "\n"); line <= len(lines) && column <= len(lines[line-1]) {
		if r, size := utf8.DecodeRuneInString(lines[line-1][column-1:]); size > 1 {
			cause = fmt.Sprintf("%q is not a plain space, quote or letter: type it again", r)
		}
	}
	return fmt.Sprintf("line %d: %s", line, cause)
}

// add takes the table of a command. Its keys are named in errors after prefix.
func (c *configFile) add(table map[string]any, command *kong.Node, prefix string) error {
	spelled := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(table)) {
		name := strings.ReplaceAll(key, "_", "-")
		if other, twice := spelled[name]; twice {
			return fmt.Errorf("%q and %q are the same setting: keep one", prefix+other, prefix+key)
		}
		spelled[name] = key
		if inner, isTable := table[key].(map[string]any); isTable {
			child := childNamed(command, name)
			if child == nil {
				return fmt.Errorf("the table %.60q is not named after a command, as [proxy] and [bench.compare] are", prefix+key)
			}
			if err := c.add(inner, child, prefix+key+"."); err != nil {
				return err
			}
			continue
		}
		if err := c.set(command, name, table[key]); err != nil {
			return fmt.Errorf("%.60q %w", prefix+key, err)
		}
	}
	return nil
}

// set gives a value to the flags of that name in a command and those under it.
func (c *configFile) set(command *kong.Node, name string, value any) error {
	var flags []*kong.Flag
	for _, under := range commands(command) {
		if flag := flagNamed(under, name); flag != nil {
			flags = append(flags, flag)
		}
	}
	if len(flags) == 0 {
		return errors.New("is not a setting: a key is the name of one of its command's flags")
	}
	// A flag without a variable is one that must be on the command line.
	flags = slices.DeleteFunc(flags, func(f *kong.Flag) bool { return len(f.Envs) == 0 || f.Name == "config" })
	switch {
	case len(flags) == 0:
		return errors.New("can only be given on the command line")
	case command.Parent != nil:
		for _, flag := range flags {
			if _, nearer := c.own[flag]; !nearer || slices.Contains(command.Flags, flag) {
				c.own[flag] = value
			}
		}
	case !slices.ContainsFunc(flags, isShared):
		return errors.New("belongs in its command's table")
	default:
		c.shared[name] = value
	}
	return nil
}

// isShared reports whether a flag means the same as others of its name. One that does not has a variable of its own.
func isShared(flag *kong.Flag) bool {
	return slices.Contains(flag.Envs, "PLEAT_"+strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_")))
}

func (c *configFile) resolve(line *kong.Context, _ *kong.Path, flag *kong.Flag) (any, error) {
	value, ok := c.own[flag]
	if !ok && isShared(flag) {
		value = c.shared[flag.Name]
	}
	if value == nil || hasVariable(flag) || isExcluded(line, flag) {
		return nil, nil
	}
	value, err := asFlagValue(flag, value)
	if err != nil {
		return nil, fmt.Errorf("as set in %s: %w", c.path, err)
	}
	return value, nil
}

func hasVariable(flag *kong.Flag) bool {
	return slices.ContainsFunc(flag.Envs, func(name string) bool { return os.Getenv(name) != "" })
}

// isExcluded reports whether the command line or a variable gives a flag that cannot go with this one.
func isExcluded(line *kong.Context, flag *kong.Flag) bool {
	return slices.ContainsFunc(line.Flags(), func(other *kong.Flag) bool {
		given := hasVariable(other) || slices.ContainsFunc(line.Path, func(p *kong.Path) bool { return p.Flag == other })
		return given && slices.ContainsFunc(other.Xor, func(group string) bool { return slices.Contains(flag.Xor, group) })
	})
}

// asFlagValue returns a value as it would be typed. It tries it on the flag, whose own errors would not name the file.
func asFlagValue(flag *kong.Flag, value any) (any, error) {
	if _, isList := value.([]any); isList && !flag.IsSlice() {
		return nil, errors.New("it takes one value, not a list")
	} else if !isList {
		value = fmt.Sprint(value)
	}
	if text, ok := value.(string); ok && flag.Enum != "" && !flag.IsSlice() && !flag.EnumMap()[text] {
		return nil, fmt.Errorf("%.40q is not one of %s", text, flag.Enum)
	}
	err := flag.Mapper.Decode(&kong.DecodeContext{Value: flag.Value, Scan: kong.Scan().PushTyped(value, kong.FlagValueToken)}, reflect.New(flag.Target.Type()).Elem())
	return value, err
}

// commands returns a command and all those under it.
func commands(n *kong.Node) []*kong.Node {
	all := []*kong.Node{n}
	for _, child := range n.Children {
		all = append(all, commands(child)...)
	}
	return all
}

func flagNamed(command *kong.Node, name string) *kong.Flag {
	if i := slices.IndexFunc(command.Flags, func(f *kong.Flag) bool { return f.Name == name }); i >= 0 {
		return command.Flags[i]
	}
	return nil
}

func childNamed(command *kong.Node, name string) *kong.Node {
	if i := slices.IndexFunc(command.Children, func(n *kong.Node) bool { return n.Name == name }); i >= 0 {
		return command.Children[i]
	}
	return nil
}
