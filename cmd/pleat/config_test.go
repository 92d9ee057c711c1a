package main

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
)

// configured parses a command line with a config file, and returns the value of one flag.
func configured(t *testing.T, config, line, flag string) (any, error) {
	parser, path := testParser(t), filepath.Join(t.TempDir(), "config.toml")
	if err := os.WriteFile(path, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PLEAT_CONFIG", path)
	args := strings.Fields(line)
	if name, value, ok := strings.Cut(args[0], "="); ok {
		t.Setenv(name, value)
		args = args[1:]
	}
	parsed, err := parser.Parse(args)
	if err != nil {
		return nil, err
	}
	return flagNamed(parsed.Selected(), flag).Target.Interface(), nil
}

func TestConfigFile(t *testing.T) {
	const budgets = "budget = 1_000\n[stdio]\nbudget = 2000\n[bench.compare]\nbudget = [3, 4]"
	for _, test := range []struct {
		config, line, flag string
		want               any
	}{
		{budgets, "fold", "budget", 1000},
		{budgets, "replay", "budget", new(1000)},
		{budgets, "stdio", "budget", 2000},
		{budgets, "bench compare a", "budget", []int{3, 4}},
		{budgets, "PLEAT_BUDGET=5 stdio", "budget", 5},
		{budgets, "PLEAT_BUDGET=5 stdio --budget 6", "budget", 6},
		{"budget = 7", "bench compare a", "budget", []int{7}},
		{"\ufeffsummarizer_model = 'same'\r\nwait = true", "stdio", "summarizer-model", "same"},
		{"wait = true", "stdio", "wait", true},
		{"low-water = 0.5", "stdio", "low-water", 0.5},
		{"pin = ['a, b', 'c']", "stdio", "pin", []string{"a, b", "c"}},
		{"pin = 'a, b'", "stdio", "pin", []string{"a, b"}},
		{"upstream = 'http://a'\nretain = '2d'", "proxy", "retain", period(48 * time.Hour)},
		{"listen = ':1'", "sim serve", "listen", ""},
		{"[sim]\nwindow = 8\n[sim.serve]\nwindow = 9", "sim serve", "window", 9},
		{"[sim]\nwindow = 8", "sim serve", "window", 8},
		{"json = true", "replay --views", "json", false},
	} {
		t.Run("", func(t *testing.T) {
			if got, err := configured(t, test.config, test.line, test.flag); err != nil || !reflect.DeepEqual(got, test.want) {
				t.Errorf("%q with %q: --%s is %v (%v), want %v", test.line, test.config, test.flag, got, err, test.want)
			}
		})
	}
}

func TestConfigErrorsNameTheFileAndTheCause(t *testing.T) {
	for config, want := range map[string]string{
		"budgett = 1":                  `"budgett" is not a setting`,
		"[list]\nbudget = 1":           `"list.budget" is not a setting`,
		"[prox]\nbudget = 1":           `the table "prox" is not named after a command`,
		"[forget]\nidle = '1s'":        `"forget.idle" can only be given on the command line`,
		"port = 80":                    `"port" belongs in its command's table`,
		"low-water = 1\nlow_water = 1": `are the same setting`,
		"\nstore = a.db":               `line 2: `,
		"budget =\u00a01":              `line 1: '\u00a0' is not a plain space`,
		"\nstore = “a.db”":             `line 2: '“' is not a plain`,
		"budget = '16k'":               `"16k" is not a whole number`,
		"budget = [1]":                 `one value, not a list`,
		"strategy = 'pyramids'":        `"pyramids" is not one of pyramid,tiered`,
	} {
		if _, err := configured(t, config, "stdio", "budget"); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "config.toml") {
			t.Errorf("%q: got %v, want %s", config, err, want)
		}
	}
}

func FuzzConfig(f *testing.F) {
	f.Add("budget = 1\npin = ['a']\n[bench.compare]\nbudget = [1, 2]\npolicies = ['pleat']")
	f.Fuzz(func(t *testing.T, config string) {
		if got, err := configured(t, config, "bench compare a --budget 9", "budget"); err == nil && !reflect.DeepEqual(got, []int{9}) {
			t.Errorf("the file outranked a flag: %v", got)
		}
	})
}

func TestCompletions(t *testing.T) {
	root := testParser(t).Model.Node
	for line, want := range map[string]string{
		"re":                           "replay",
		"bench c":                      "compare",
		"replay --la":                  "--last",
		"replay --conf":                "--config",
		"replay --strategy ":           "pyramid tiered",
		"replay --strategy = t":        "tiered",
		"replay --strategy=t":          "--strategy=tiered",
		"replay --store ":              "",
		"replay --json --store a --vi": "--views",
		"sim --max-a":                  "--max-amplification",
		"completion f":                 "fish",
		"run agent --bud":              "",
	} {
		if got := strings.Join(completions(root, strings.Split(line, " ")), " "); got != want {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
}

func FuzzCompletions(f *testing.F) {
	f.Add("replay --strategy=t")
	f.Add("bench compare --budget = 1 --")
	root := testParser(f).Model.Node
	f.Fuzz(func(t *testing.T, line string) {
		words := strings.Split(line, " ")
		for _, offered := range completions(root, words) {
			if !strings.HasPrefix(offered, words[len(words)-1]) {
				t.Errorf("%q: offered %q", line, offered)
			}
		}
	})
}
