package launch

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A Sandbox lists the files and folders that the agent and its descendants may
// use. A folder stands for everything below it.
type Sandbox struct {
	Read  []string // and execute
	Write []string // and read and execute
}

// Readable reports whether the agent could read the file at path, links
// followed. A file that the plan is yet to make counts as made.
func (p *Plan) Readable(path string) bool {
	if slices.ContainsFunc(p.Files, func(f File) bool { return f.Path == path }) {
		return p.Sandbox == nil || withinAny(p.Sandbox.Write, path)
	}
	path, err := resolve(path)
	return err == nil && (p.Sandbox == nil || withinAny(p.Sandbox.Write, path) || withinAny(p.Sandbox.Read, path))
}

// systemReadable is what programs need to start, resolve names and check
// certificates. It leaves out the rest of /etc, where services keep secrets.
var systemReadable = strings.Fields(`
	/usr /bin /sbin /lib /lib32 /lib64 /nix/store
	/proc /sys/devices/system/cpu /sys/fs/cgroup /sys/kernel/mm/transparent_hugepage
	/etc/ld.so.cache /etc/ld.so.conf /etc/ld.so.conf.d /etc/ld.so.preload /etc/alternatives
	/etc/passwd /etc/group /etc/nsswitch.conf /etc/hosts /etc/host.conf /etc/resolv.conf /etc/gai.conf
	/etc/services /etc/protocols /etc/mime.types /etc/os-release /etc/localtime /etc/timezone
	/etc/ssl/certs /etc/ssl/cert.pem /etc/ssl/openssl.cnf /etc/ca-certificates /etc/crypto-policies
	/etc/pki/ca-trust /etc/pki/tls/certs /etc/pki/tls/openssl.cnf
	/etc/profile /etc/profile.d /etc/bash.bashrc /etc/inputrc /etc/terminfo /etc/gitconfig`)

var systemWritable = strings.Fields(`/dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty /dev/ptmx /dev/pts`)

const (
	maxShebangBytes = 256 // as on Linux
	maxInterpreters = 4   // a script's interpreter may be a script; Linux stops here too
)

func (p *Plan) addSandbox(config Config) error {
	variable := cmp.Or(config.SandboxVar, DefaultSandboxVar)
	if !namePattern.MatchString(variable) || p.assigned[envName(variable)] != "" {
		return fmt.Errorf("--sandbox-var %q cannot be used: name a variable that pleat does not set already", variable)
	}
	p.assign(variable, p.Workspace)

	write, err := resolveAll(config.AllowWrite)
	if err != nil {
		return fmt.Errorf("--allow-write: %w; make it first", err)
	}
	read, err := resolveAll(config.AllowRead)
	if err != nil {
		return fmt.Errorf("--allow-read: %w; name a path that exists", err)
	}
	s := &Sandbox{Read: read, Write: append([]string{p.Workspace}, write...)}
	p.Sandbox = s
	for _, path := range systemWritable {
		s.infer(&s.Write, path)
	}
	for _, path := range systemReadable {
		s.infer(&s.Read, path)
	}
	for _, name := range []string{"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE"} {
		s.infer(&s.Read, p.Env[name])
	}
	for _, folder := range filepath.SplitList(p.Env["PATH"]) {
		// PATH may hold anything, a home folder included.
		if base := filepath.Base(folder); base == "bin" || base == "sbin" || base == ".bin" {
			s.infer(&s.Read, folder)
		}
	}
	for program, depth := p.Program, 0; program != "" && depth <= maxInterpreters; depth++ {
		s.allowProgram(program)
		program = interpreter(program)
	}

	// The usual places for an agent's own files are out of reach, so it gets
	// private ones, unless the user has spoken.
	maps.DeleteFunc(p.Env, func(name, _ string) bool { return strings.HasPrefix(name, "XDG_") && !allows(config.Env, name) })
	for _, name := range []string{"HOME", "TMPDIR"} {
		if !allows(config.Env, name) {
			folder := filepath.Join(p.Scratch, strings.ToLower(name))
			p.Files = append(p.Files, File{Path: folder, Mode: privateFolder})
			p.assign(name, folder)
		}
	}
	return nil
}

func resolveAll(paths []string) (resolved []string, err error) {
	resolved = make([]string, len(paths))
	for i, path := range paths {
		if resolved[i], err = resolve(path); err != nil {
			return nil, err
		}
	}
	return resolved, nil
}

// infer adds to list a path that the user did not name, if it exists. It never
// follows a path through a place where an agent can write: a link left there by
// one run would widen the sandbox of the next.
func (s *Sandbox) infer(list *[]string, path string) {
	if !filepath.IsAbs(path) {
		return
	}
	for i := range path {
		if i > 0 && os.IsPathSeparator(path[i]) {
			if parent, err := resolve(path[:i]); err != nil || withinAny(s.Write, parent) {
				return
			}
		}
	}
	if path, err := resolve(path); err == nil && !withinAny(*list, path) {
		*list = append(*list, path)
	}
}

// allowProgram allows an executable, and the libraries installed with it.
func (s *Sandbox) allowProgram(program string) {
	target, err := resolve(program)
	if err != nil {
		return
	}
	for _, path := range []string{program, target} {
		if top, _, found := strings.Cut(path, "/node_modules/"); found {
			s.infer(&s.Read, top+"/node_modules")
		} else if prefix, found := strings.CutSuffix(filepath.Dir(path), "/bin"); found {
			for _, name := range []string{"lib", "lib64", "libexec", "ssl/cert.pem", "ssl/openssl.cnf", "pyvenv.cfg"} {
				s.infer(&s.Read, prefix+"/"+name)
			}
		}
	}
	s.infer(&s.Read, target)
}

// interpreter returns the executable that a script's #! line names, if any.
func interpreter(script string) string {
	file, err := os.Open(script)
	if err != nil {
		return ""
	}
	defer file.Close() //nolint:errcheck // only read

	start, _ := io.ReadAll(io.LimitReader(file, maxShebangBytes)) // what cannot be read is no script
	line, _, _ := strings.Cut(string(start), "\n")
	line, isScript := strings.CutPrefix(line, "#!")
	if !isScript {
		return ""
	}
	for word := range strings.FieldsSeq(line) {
		if filepath.Base(word) != "env" && word[0] != '-' && !strings.Contains(word, "=") {
			program, _ := FindProgram(word) // the kernel will say that it is missing
			return program
		}
	}
	return ""
}
