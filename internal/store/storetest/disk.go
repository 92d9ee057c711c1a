package storetest

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// A Disk is a small file system, for one test to fill or make read-only.
type Disk struct {
	t      testing.TB
	folder string
}

// NewDisk mounts a disk of a size such as "8m". It skips the test where that is not allowed.
func NewDisk(t testing.TB, size string) *Disk {
	d := &Disk{t, t.TempDir()}
	if out, err := exec.Command("mount", "-t", "tmpfs", "-o", "size="+size, "tmpfs", d.folder).CombinedOutput(); err != nil {
		t.Skipf("needs to mount a tmpfs, as root can on Linux: %v %s", err, out)
	}
	t.Cleanup(func() { d.run("umount", d.folder) })
	return d
}

func (d *Disk) run(command string, arguments ...string) {
	d.t.Helper()
	if out, err := exec.Command(command, arguments...).CombinedOutput(); err != nil {
		d.t.Fatalf("%s: %v %s", command, err, out)
	}
}

// Path returns where a file of that name is on the disk.
func (d *Disk) Path(name string) string { return filepath.Join(d.folder, name) }

// MakeReadOnly needs every file to be closed.
func (d *Disk) MakeReadOnly() { d.run("mount", "-o", "remount,ro", d.folder) }

// Fill takes all the room that is left, as another program might.
func (d *Disk) Fill() {
	d.t.Helper()
	f, err := os.CreateTemp(d.folder, "filler")
	if err != nil {
		d.t.Fatal(err)
	}
	for page := make([]byte, 4096); err == nil; {
		_, err = f.Write(page)
	}
	_ = f.Close() // It is full.
}
