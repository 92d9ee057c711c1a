package mutate_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pleat/pleat/internal/lab/mutate"
)

const program = "package main\r\n\r\nfunc main() {\r\n\tprint(\"sound\")\r\n}\r\n"

func module(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range map[string]string{"go.mod": "module example\n", "main.go": program} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestOverlayChangesTheBuildAndNotTheTree(t *testing.T) {
	t.Chdir(module(t))
	root, err := mutate.Root()
	if err != nil {
		t.Fatal(err)
	}
	overlay, err := mutate.Mutant{File: "main.go", Old: "\"sound\")\n}", New: "\"faulty\")\n}"}.Overlay(root, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command("go", "run", "-overlay", overlay, ".").CombinedOutput(); string(out) != "faulty" {
		t.Errorf("the mutant printed %q (%v)", out, err)
	}
	if text, _ := os.ReadFile("main.go"); string(text) != program {
		t.Errorf("the tree now holds %q", text)
	}
}

func TestSwitchedMutantsShareOneBuild(t *testing.T) {
	root, scratch := module(t), t.TempDir()
	t.Chdir(root)
	overlay, err := mutate.Switched(root, scratch, []mutate.Mutant{
		{File: "main.go", Old: `"sound"`, New: `"first"`},
		{File: "main.go", Old: `print("sound")`, New: `print("second") // a comment`},
	})
	if err != nil {
		t.Fatal(err)
	}
	binary := filepath.Join(scratch, "example.exe")
	if out, err := exec.Command("go", "build", "-overlay", overlay, "-o", binary, ".").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	for index, want := range map[string]string{"": "sound", "0": "first", "1": "second"} {
		t.Setenv(mutate.SwitchVar, index)
		if out, err := exec.Command(binary).CombinedOutput(); string(out) != want {
			t.Errorf("mutant %q printed %q (%v), want %q", index, out, err, want)
		}
	}

	for want, m := range map[string]mutate.Mutant{
		"0 times":               {File: "main.go", Old: "absent"},
		"not inside a function": {File: "main.go", Old: "func main", New: "func other"},
		"missing ','":           {File: "main.go", Old: `"sound")`, New: `"sound"`},
	} {
		if _, err := mutate.Switched(root, scratch, []mutate.Mutant{m}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want an error with %q", m, err, want)
		}
	}
}

func TestStaleMutantsAreRefused(t *testing.T) {
	root := module(t)
	for want, m := range map[string]mutate.Mutant{
		"0 times":         {File: "main.go", Old: "absent"},
		"2 times":         {File: "main.go", Old: "main"},
		"changes nothing": {File: "main.go", Old: "sound", New: "sound"},
		"gone.go":         {File: "gone.go", Old: "sound"},
	} {
		if _, err := m.Overlay(root, t.TempDir()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want an error with %q", m, err, want)
		}
	}
}

func TestRootOutsideAModule(t *testing.T) {
	t.Chdir(t.TempDir())
	if root, err := mutate.Root(); err == nil {
		t.Errorf("found a module at %s", root)
	}
}
