package resident

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
)

const (
	// programName is what the frozen copies are called when they run.
	programName    = "pleat"
	controllerRole = "controller"

	maxResponseBytes = 1 << 20
	echoBufferBytes  = 64 << 10
)

// roleArgs is the command line that must lead to Play.
func roleArgs(role string) []string { return []string{"bench", "resident", "--role", role} }

// Play acts as one of the processes that Run starts: a controller or the echo child.
func Play(ctx context.Context, role string, in io.Reader, out io.Writer) error {
	switch role {
	case Echo:
		// The wrappers keep io.Copy from splicing: the floor is one read and one write.
		_, err := io.CopyBuffer(struct{ io.Writer }{out}, struct{ io.Reader }{in}, make([]byte, echoBufferBytes))
		return err
	case controllerRole:
		var j job
		if err := json.UnmarshalRead(in, &j); err != nil {
			return err
		}
		row, err := j.measure(ctx)
		if err != nil {
			return err
		}
		return json.MarshalWrite(out, row)
	}
	return fmt.Errorf("there is no role %q: leave the flag out", role)
}

// A job is what the driver asks of a controller.
type job struct {
	Frozen string
	Args   []string
	Case   Case
	Limits Limits
}

func (j *job) readLines(hash string) ([][]byte, error) {
	data, err := os.ReadFile(filepath.Join(j.Frozen, hash))
	if err != nil || hashOf(data) != hash {
		return nil, errors.New("a frozen file has changed")
	}
	return slices.Collect(bytes.Lines(data)), nil
}

// measure runs one child. What the child does wrong is in the row, not an error.
func (j *job) measure(ctx context.Context) (Row, error) {
	requests, requestsErr := j.readLines(j.Case.Inputs)
	expected, expectedErr := j.readLines(j.Case.Expected)
	ctx, kill := context.WithTimeout(ctx, millis(j.Limits.ChildMillis))
	defer kill()
	child := exec.CommandContext(ctx, filepath.Join(j.Frozen, binaryFile), j.Args...)
	child.Args[0], child.Env = programName, j.Limits.environ()
	stdin, stdinErr := child.StdinPipe()
	stdout, stdoutErr := child.StdoutPipe()
	if err := errors.Join(requestsErr, expectedErr, stdinErr, stdoutErr); err != nil {
		return Row{}, err
	}
	// A descendant could keep the pipes open after the child is killed.
	context.AfterFunc(ctx, func() { _, _ = stdin.Close(), stdout.Close() })
	responses := bufio.NewReaderSize(stdout, maxResponseBytes)

	row := unstarted(j.Case, j.Limits, "")
	start := time.Now()
	if child.Start() != nil {
		return unstarted(j.Case, j.Limits, failSpawn), nil
	}
	row.Spawn = int64(time.Since(start))
	row.Failure = row.exchange(stdin, responses, requests, expected, j.Limits)
	row.Child.PeakRSS = livePeakRSS(child.Process.Pid)

	if row.Failure == "" {
		_ = stdin.Close() // if this fails, the child times out
		if _, err := responses.ReadByte(); err == nil {
			row.Failure = failExtra
		}
	}
	if row.Failure != "" {
		kill()
	}
	if child.Wait() != nil {
		row.Failure = cmp.Or(row.Failure, failStatus)
	}
	if row.Failure != "" && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		row.Failure = failTimeout
	}
	row.Child.PeakRSS = cmp.Or(row.Child.PeakRSS, finalPeakRSS(child.ProcessState))
	row.charge(&row.Child, child.ProcessState.UserTime()+child.ProcessState.SystemTime())

	// The controller measures itself: what the driver would see includes the child.
	cpu, rss := ownUsage()
	row.Controller.PeakRSS = rss
	row.charge(&row.Controller, cpu)
	return row, nil
}

// exchange sends the requests one at a time and stops at the first failure.
func (r *Row) exchange(child io.Writer, responses *bufio.Reader, requests, expected [][]byte, limits Limits) (failure string) {
	r.RoundTrips = make([]int64, 0, limits.Timed)
	writes, validations := make([]int64, 0, limits.Timed), make([]int64, 0, limits.Timed)
	defer func() {
		r.RoundTrip, r.Write, r.Validation = spreadOf(r.RoundTrips), spreadOf(writes), spreadOf(validations)
		r.Counts.Failed = r.Counts.Attempted - r.Counts.Completed
		r.Counts.Incomplete = r.Counts.Planned - r.Counts.Attempted
	}()
	line := 0
	for i := range limits.requests() {
		r.Counts.Attempted++
		var written, answered, validated time.Duration
		for range r.Untimed + 1 {
			start := time.Now()
			sent, err := child.Write(requests[line%len(requests)])
			written = time.Since(start)
			r.BytesSent += int64(sent)
			if err != nil {
				return failWrite
			}
			response, err := responses.ReadSlice('\n')
			answered = time.Since(start)
			r.BytesReceived += int64(len(response))
			switch {
			case errors.Is(err, bufio.ErrBufferFull):
				return failOversized
			case err != nil:
				return failEnded
			case !hasHash(response, expected[line%len(expected)]):
				return failWrong
			}
			validated = time.Since(start)
			line++
		}
		r.Counts.Completed++
		if i == 0 {
			r.FirstResponse = int64(answered)
		} else if i > limits.Warmups {
			r.RoundTrips = append(r.RoundTrips, int64(answered))
			writes, validations = append(writes, int64(written)), append(validations, int64(validated-answered))
		}
	}
	return ""
}

func hasHash(response, hashLine []byte) bool {
	sum := sha256.Sum256(response)
	var text [2 * sha256.Size]byte
	hex.Encode(text[:], sum[:])
	return bytes.HasPrefix(hashLine, text[:])
}
