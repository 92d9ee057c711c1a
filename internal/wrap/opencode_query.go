package wrap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// opencodeSettings are the part of opencode's settings that pleat reads and writes.
type opencodeSettings struct {
	Model     string                      `json:"model,omitzero"`
	Providers map[string]opencodeProvider `json:"provider"`
}

type opencodeProvider struct {
	Options struct {
		BaseURL string `json:"baseURL"`
	} `json:"options,omitzero"`
	Models map[string]opencodeModelSettings `json:"models,omitzero"`
}

type opencodeModelSettings struct {
	Provider struct {
		URL     string `json:"api"`
		Package string `json:"npm"`
	} `json:"provider"`
}

// An opencodeModel is one that opencode can use now.
type opencodeModel struct {
	ID       string `json:"id"`
	Provider string `json:"providerID"`
	API      struct {
		ID      string `json:"id"`
		URL     string `json:"url"`
		Package string `json:"npm"`
	} `json:"api"`
	Limit struct {
		Context int `json:"context"`
		Input   int `json:"input"`
		Output  int `json:"output"`
	} `json:"limit"`
}

// An opencodeChoice names a model as the user does.
type opencodeChoice struct {
	Provider string `json:"providerID"`
	Model    string `json:"modelID"`
}

func (m opencodeModel) choice() opencodeChoice { return opencodeChoice{m.Provider, m.ID} }

type opencodeLogin struct {
	Type       string `json:"type"`
	Enterprise string `json:"enterpriseUrl"`
}

// opencodeState is what decides where opencode's requests go.
type opencodeState struct {
	settings opencodeSettings
	models   map[string][]opencodeModel // by provider
	logins   map[string]opencodeLogin
	history  struct {
		Recent []opencodeChoice `json:"recent"`
	}
}

// printedObject finds the indented JSON among the other lines that opencode prints.
var printedObject = regexp.MustCompile(`(?ms)^\{\r?$.*?^\}`)

func (s *Session) askOpencode(ctx context.Context) (*opencodeState, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	ask := func(args ...string) ([][]byte, error) {
		name := "opencode " + strings.Join(args, " ")
		if s.has("--pure") {
			args = append(args, "--pure")
		}
		text, err := s.command(ctx, s.opencodeFolder(), args...).Output()
		if err != nil {
			return nil, fmt.Errorf("%s failed (%w): run it to see why", name, err)
		}
		return printedObject.FindAll(text, -1), nil
	}

	state := &opencodeState{models: map[string][]opencodeModel{}}
	data := cmp.Or(s.getenv("XDG_DATA_HOME"), filepath.Join(s.home(), ".local", "share"))
	var group errgroup.Group
	if _, err := os.Stat(filepath.Join(data, "opencode", "opencode.db")); err != nil {
		group.SetLimit(1) // on a first start, both would set up the database
	}
	group.Go(func() error {
		objects, err := ask("debug", "config")
		if err != nil || len(objects) == 0 {
			return cmp.Or(err, errors.New("opencode debug config printed no settings"))
		}
		return decodeSettings("what opencode debug config prints", objects[0], &state.settings)
	})
	group.Go(func() error {
		objects, err := ask("models", "--verbose")
		for _, object := range objects {
			var m opencodeModel
			err = cmp.Or(err, decodeSettings("what opencode models prints", object, &m))
			state.models[m.Provider] = append(state.models[m.Provider], m)
		}
		return err
	})
	history := cmp.Or(s.getenv("XDG_STATE_HOME"), filepath.Join(s.home(), ".local", "state"))
	return state, cmp.Or(group.Wait(),
		readSettings(filepath.Join(data, "opencode", "auth.json"), &state.logins),
		readSettings(filepath.Join(history, "opencode", "model.json"), &state.history))
}

// opencodeFolder returns the project whose settings will count.
func (s *Session) opencodeFolder() string {
	folder := s.value("--dir")
	if args := s.options(); folder == "" && len(args) > 0 && !slices.Contains([]string{"run", "serve", "web", "acp"}, args[0]) {
		if info, err := os.Stat(s.absolute(args[0])); err == nil && info.IsDir() {
			folder = args[0]
		}
	}
	return s.absolute(folder)
}

// startingModel returns the one that opencode will begin with. If nothing names
// one the choice is open, and opencode takes a provider that its settings list.
func (state *opencodeState) startingModel(flag string) (start opencodeChoice, isOpen bool) {
	if name := cmp.Or(flag, state.settings.Model); name != "" {
		start.Provider, start.Model, _ = strings.Cut(name, "/")
		return start, false
	}
	for _, recent := range state.history.Recent {
		if state.models[recent.Provider] != nil {
			return recent, false
		}
	}
	return start, true
}
