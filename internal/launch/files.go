package launch

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// These stop a mistyped path, such as a home folder, from being copied.
const (
	maxSystemMDBytes  = 4 << 20
	maxProfileBytes   = 64 << 20
	maxProfileEntries = 10000
)

const privateFolder = fs.ModeDir | 0o700

func (p *Plan) addSystemMD(name string) error {
	source, err := resolve(name)
	if err != nil {
		return fmt.Errorf("%w; name a file that exists", err)
	}
	info, err := os.Stat(source)
	switch {
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file; save the prompt in one", name)
	case info.Size() > maxSystemMDBytes:
		return fmt.Errorf("%s is over %d MiB, too large for a prompt; check the path", name, maxSystemMDBytes>>20)
	}
	prompt, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	if len(bytes.Trim(prompt, "\ufeff \t\r\n")) == 0 {
		return fmt.Errorf("%s is empty; write the prompt in it, or leave the flag out", name)
	}
	path := source
	if !within(p.Workspace, source) {
		path = filepath.Join(p.Scratch, "system.md")
		p.Files = append(p.Files, File{path, source, 0o600, prompt})
	}
	p.assign(SystemMDVar, path)
	return nil
}

func (p *Plan) addProfile(name string, sandboxed bool) error {
	source, err := resolveFolder(name)
	if err != nil {
		return fmt.Errorf("%w; name a folder that exists", err)
	}
	if entries, err := os.ReadDir(source); err == nil && len(entries) == 0 {
		return fmt.Errorf("%s is empty; put the profile in it, or leave the flag out", name)
	}
	if within(p.Workspace, source) {
		p.assign(ProfileVar, source)
		if !sandboxed {
			return nil
		}
		return filepath.WalkDir(source, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type() == fs.ModeSymlink {
				_, err = linkWithin(p.Workspace, path)
			}
			return err
		})
	}
	if within(source, p.Workspace) {
		return fmt.Errorf("%s holds the workspace; name the profile's own folder", name)
	}
	mirror := filepath.Join(p.Scratch, "profile")
	p.assign(ProfileVar, mirror)
	return p.mirror(source, mirror)
}

// mirror plans a copy of a folder. Reading through an os.Root keeps a link
// that appears meanwhile from bringing in a file from elsewhere.
func (p *Plan) mirror(source, destination string) error {
	root, err := os.OpenRoot(source)
	if err != nil {
		return err
	}
	defer root.Close() //nolint:errcheck // only read

	entries, size := -1, int64(0) // the folder itself does not count
	return fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if entries++; info.Mode().IsRegular() {
			size += info.Size()
		}
		if entries > maxProfileEntries || size > maxProfileBytes {
			return fmt.Errorf("%s has over %d entries or %d MiB; name a smaller folder, or use --allow-read to leave it in place",
				source, maxProfileEntries, maxProfileBytes>>20)
		}
		file := File{Path: filepath.Join(destination, name), Source: filepath.Join(source, name), Mode: entry.Type()}
		switch entry.Type() {
		case fs.ModeDir:
			file.Mode = privateFolder
		case fs.ModeSymlink:
			var target string
			target, err = linkWithin(source, file.Source)
			file.Data = []byte(target)
		case 0:
			file.Mode = info.Mode().Perm()
			file.Data, err = root.ReadFile(name)
		default:
			return nil // a socket or a pipe has no content to copy
		}
		p.Files = append(p.Files, file)
		return err
	})
}

// linkWithin returns a link's final target, relative to the link, if it lies in folder.
func linkWithin(folder, link string) (string, error) {
	target, err := resolve(link)
	if err != nil || !within(folder, target) {
		return "", fmt.Errorf("%s is a link to nothing inside %s; replace it with a copy of its target", link, folder)
	}
	return filepath.Rel(filepath.Dir(link), target)
}

// Materialize makes the plan's files, and returns the function that removes
// them. Run calls both. An earlier agent may have left anything in the
// workspace, so the scratch folder is always new and nothing is written outside it.
func (p *Plan) Materialize() (remove func() error, err error) {
	if p.Scratch == "" {
		return func() error { return nil }, nil
	}
	workspace, err := os.OpenRoot(filepath.Dir(p.Scratch))
	if err != nil {
		return nil, err
	}
	scratch := filepath.Base(p.Scratch)
	remove = func() error { return errors.Join(removeAll(workspace, scratch), workspace.Close()) }
	if err := p.write(workspace, scratch); err != nil {
		return nil, errors.Join(fmt.Errorf("make %s: %w; the folder that holds it must be writable", p.Scratch, err), remove())
	}
	return remove, nil
}

func (p *Plan) write(workspace *os.Root, scratch string) error {
	if err := removeAll(workspace, scratch); err != nil {
		return err
	}
	if err := workspace.Mkdir(scratch, privateFolder.Perm()); err != nil {
		return err
	}
	root, err := workspace.OpenRoot(scratch)
	if err != nil {
		return err
	}
	defer root.Close() //nolint:errcheck // a folder has nothing to flush

	// A profile may hold credentials, and agents commit whatever they find.
	err = root.WriteFile(".gitignore", []byte("*\n"), 0o600)
	for _, file := range p.Files {
		if err != nil {
			break
		}
		switch name := file.Path[len(p.Scratch)+1:]; file.Mode.Type() {
		case fs.ModeDir:
			err = root.Mkdir(name, file.Mode.Perm())
		case fs.ModeSymlink:
			err = root.Symlink(string(file.Data), name)
		default:
			err = root.WriteFile(name, file.Data, file.Mode.Perm())
		}
	}
	return err
}

// removeAll also removes read-only folders, such as the Go module cache in a private home.
func removeAll(root *os.Root, name string) error {
	if root.RemoveAll(name) == nil {
		return nil
	}
	_ = fs.WalkDir(root.FS(), name, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = root.Chmod(name, privateFolder.Perm()) // RemoveAll reports what this leaves
		}
		return nil
	})
	return root.RemoveAll(name)
}
