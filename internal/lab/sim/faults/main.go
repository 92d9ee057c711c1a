// Command faults plants faults in pleat's production code, and fails unless the simulator catches each:
//
//	go run ./internal/lab/sim/faults
//
// It builds itself once more with all of them in, and starts that build with one turned on at a time.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pleat/pleat/internal/lab/mutate"
	"github.com/pleat/pleat/internal/lab/sim/invariant"
	"github.com/pleat/pleat/internal/lab/sim/runner"
	"github.com/pleat/pleat/internal/lab/sim/scenario"
)

const (
	// maxSeeds is how many a fault may take to show.
	maxSeeds = runner.ManySeeds
	// huntTimeout ends a fault that makes pleat hang. That does not count as caught.
	huntTimeout = 2 * time.Minute
)

func main() {
	debug.SetGCPercent(runner.GCPercent)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	index, err := strconv.Atoi(os.Getenv(mutate.SwitchVar))
	if err == nil {
		err = faults[index].hunt(ctx)
	} else {
		err = catchAll(ctx)
	}
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// play plays one seed against the fault's own invariant, so that no other can catch it in its place.
func (f fault) play(ctx context.Context, seed uint64) (*invariant.Violation, error) {
	s := *scenario.Find(f.scenario)[0]
	s.Invariants = slices.DeleteFunc(slices.Clone(invariant.All), func(i invariant.Invariant) bool { return i.Name != f.invariant })
	result, err := s.Play(ctx, seed, nil, false)
	if err != nil {
		return nil, err
	}
	return result.Violation, nil
}

// hunt runs in the faulty build, and prints the first seed that shows the fault.
func (f fault) hunt(ctx context.Context) error {
	for seed := uint64(1); seed <= maxSeeds; seed++ {
		switch violation, err := f.play(ctx, seed); {
		case err != nil:
			return err
		case violation == nil:
		case violation.Invariant != f.invariant:
			return fmt.Errorf("seed %d: %w", seed, violation)
		default:
			_, err := fmt.Println(seed)
			return err
		}
	}
	return fmt.Errorf("%d seeds of %s do not show it", maxSeeds, f.scenario)
}

// catch returns a seed that fails with the fault at that index, and passes in this sound build.
func catch(ctx context.Context, faulty string, index int) (seed uint64, err error) {
	ctx, cancel := context.WithTimeout(ctx, huntTimeout)
	defer cancel()
	hunt := exec.CommandContext(ctx, faulty)
	hunt.Env = append(os.Environ(), fmt.Sprint(mutate.SwitchVar, "=", index))
	out, err := hunt.CombinedOutput()
	if err != nil {
		return 0, fmt.Errorf("%s (%w)", strings.TrimSpace(string(out)), errors.Join(ctx.Err(), err))
	}
	if seed, err = strconv.ParseUint(strings.TrimSpace(string(out)), 10, 64); err != nil {
		return 0, err
	}
	violation, err := faults[index].play(ctx, seed)
	if violation != nil {
		return 0, fmt.Errorf("seed %d fails without the fault too: %w", seed, violation)
	}
	return seed, err
}

// build returns this program with all the faults in it.
func build(ctx context.Context, scratch string) (faulty string, err error) {
	root, err := mutate.Root()
	if err != nil {
		return "", err
	}
	mutants := make([]mutate.Mutant, len(faults))
	for i, f := range faults {
		mutants[i] = f.mutant
	}
	overlay, err := mutate.Switched(root, scratch, mutants)
	if err != nil {
		return "", err
	}
	faulty = filepath.Join(scratch, "faulty.exe")
	out, err := exec.CommandContext(ctx, "go", "build", "-C", root, "-overlay", overlay, "-ldflags=-s", "-o", faulty, "./internal/lab/sim/faults").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("the faults do not build: %w\n%s", err, out)
	}
	return faulty, nil
}

func catchAll(ctx context.Context) (err error) {
	scratch, err := os.MkdirTemp("", "pleat-faults-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	faulty, err := build(ctx, scratch)
	if err != nil {
		return err
	}

	cores, caught := make(chan struct{}, runtime.GOMAXPROCS(0)), make(chan bool)
	for i, f := range faults {
		go func() {
			cores <- struct{}{}
			seed, err := catch(ctx, faulty, i)
			if <-cores; err != nil {
				fmt.Printf("MISSED  %s, by %s: %v\n", f.name, f.invariant, err)
			} else {
				fmt.Printf("caught  %s, by %s at seed %d\n", f.name, f.invariant, seed)
			}
			caught <- err == nil
		}()
	}
	missed := 0
	for range faults {
		if !<-caught {
			missed++
		}
	}
	if missed > 0 {
		return fmt.Errorf("%d of %d faults were missed", missed, len(faults))
	}
	fmt.Printf("All %d faults were caught.\n", len(faults))
	return nil
}
