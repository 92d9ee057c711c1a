package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"syscall"

	"github.com/pleat/pleat/internal/store"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

// A usageError is wrong use that the flag parser cannot see.
type usageError struct{ error }

// An exitStatus ends the process with that status and no further message.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// report prints an error with what to do next, and returns the exit status.
func report(w io.Writer, err error) int {
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	fmt.Fprintln(w, "pleat:", err)
	if _, ok := errors.AsType[usageError](err); ok {
		fmt.Fprintln(w, `Add --help to see the arguments, the flags and an example.`)
		return exitUsage
	}
	if next := advice(err); next != "" {
		fmt.Fprintln(w, next)
	}
	return exitFailure
}

// advice completes the errors that end in the system's words. pleat's own say what to do.
func advice(err error) string {
	errno, ok := errors.AsType[syscall.Errno](err)
	switch {
	case !ok || !strings.HasSuffix(err.Error(), errno.Error()):
		return ""
	case errors.Is(err, store.ErrUnavailable):
		return "Check --store, and that its server is running."
	case errors.Is(errno, fs.ErrNotExist), errno == syscall.ENOTDIR:
		return "Check the path."
	case errors.Is(errno, fs.ErrPermission), errno == syscall.EROFS:
		return "Check the permissions, or name another."
	case errno == syscall.EISDIR:
		return "Name a file in it."
	case errno == syscall.ENOSPC:
		return "Free some space, and run this again."
	}
	return ""
}
