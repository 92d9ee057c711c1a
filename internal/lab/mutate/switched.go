package mutate

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"path/filepath"
	"slices"
)

// SwitchVar is the environment variable that turns on one of the mutants of [Switched], by its index.
const SwitchVar = "PLEAT_MUTANT"

// Switched is [Mutant.Overlay] for many mutants in one build, which saves a link
// for each. Each has to lie in the body of a function. That function gets a
// faulty copy of its body, which runs only while SwitchVar names the mutant.
func Switched(root, dir string, mutants []Mutant) (overlay string, err error) {
	// The insertions are by file, and by offset in the sound text.
	insertions := map[string]map[int]string{}
	for i, m := range mutants {
		faulty, err := m.Apply(root)
		if err != nil {
			return "", err
		}
		sound, err := read(root, m.File)
		if err != nil {
			return "", err
		}
		imports, body, branch, err := m.branch(sound, faulty)
		if err != nil {
			return "", err
		}
		if insertions[m.File] == nil {
			insertions[m.File] = map[int]string{imports: `; import mutantOS "os"`}
		}
		insertions[m.File][body] += fmt.Sprintf("\nif mutantOS.Getenv(%q) == \"%d\" {%s}\n", SwitchVar, i, branch)
	}

	files := map[string][]byte{}
	for file, texts := range insertions {
		text, err := read(root, file)
		if err != nil {
			return "", err
		}
		for _, at := range slices.Backward(slices.Sorted(maps.Keys(texts))) {
			text = slices.Insert(text, at, []byte(texts[at])...)
		}
		files[filepath.Join(root, file)] = text
	}
	return writeOverlay(dir, files)
}

// branch returns where imports may begin, where the mutant's function has its
// first statement, and the faulty statements that stand in for all of them.
func (m Mutant) branch(sound, faulty []byte) (imports, body int, statements string, err error) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, m.File, faulty, parser.SkipObjectResolution)
	if err != nil {
		return 0, 0, "", fmt.Errorf("the mutant of %q: %w", m.Old, err)
	}
	offset, at := files.File(file.Pos()).Offset, bytes.Index(sound, []byte(m.Old))
	for _, declaration := range file.Decls {
		f, ok := declaration.(*ast.FuncDecl)
		if !ok || f.Body == nil || at <= offset(f.Body.Lbrace) || at+len(m.New) > offset(f.Body.Rbrace) {
			continue
		}
		body = offset(f.Body.Lbrace) + 1
		if statements = string(faulty[body:offset(f.Body.Rbrace)]); f.Type.Results == nil {
			statements += "\nreturn"
		}
		return offset(file.Name.End()), body, statements, nil
	}
	return 0, 0, "", fmt.Errorf("the mutant of %q in %s is not inside a function's body", m.Old, m.File)
}
