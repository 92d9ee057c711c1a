package pleat_test

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/pleat/pleat/internal/lab/surface"
	_ "github.com/pleat/pleat/sim" // A change to it must not leave a cached pass.
)

const module = "github.com/pleat/pleat"

func TestAPI(t *testing.T) {
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		list := exec.CommandContext(t.Context(), "go", "list", "-export", "-f", "{{.Export}}", path)
		list.Stderr = t.Output()
		file, err := list.Output()
		if err != nil {
			return nil, err
		}
		return os.Open(strings.TrimSpace(string(file)))
	})
	var lines []string
	for _, path := range []string{module, module + "/sim"} {
		p, err := compiled.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range p.Scope().Names() {
			for _, feature := range features(p.Scope().Lookup(name)) {
				if strings.Contains(feature, "/internal/") {
					t.Errorf("users cannot name a type in: %s", feature)
				}
				lines = append(lines, p.Name()+": "+feature)
			}
		}
	}
	surface.Compare(t, "testdata/api.txt", lines)
}

// features describes all that another package can use of a declaration.
func features(o types.Object) (lines []string) {
	if !o.Exported() {
		return nil
	}
	local := types.RelativeTo(o.Pkg())
	declaration := types.ObjectString(o, local)
	if constant, ok := o.(*types.Const); ok {
		return []string{declaration + " = " + constant.Val().ExactString()}
	} else if _, ok := o.(*types.TypeName); !ok {
		return []string{declaration}
	}

	lines = []string{declaration}
	if s, ok := o.Type().Underlying().(*types.Struct); ok {
		lines[0] = "type " + o.Name() + " struct"
		for field := range s.Fields() {
			if field.Exported() {
				lines = append(lines, fmt.Sprintf("field %s.%s %s", o.Name(), field.Name(), types.TypeString(field.Type(), local)))
			}
		}
	}
	for method := range types.NewMethodSet(types.NewPointer(o.Type())).Methods() {
		lines = append(lines, features(method.Obj())...)
	}
	return lines
}
