package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/pleat/pleat/internal/lab/mutate"
)

func TestLint(t *testing.T) {
	if err := lint(os.DirFS(filepath.Join(root, modelDir))); err != nil {
		t.Errorf("the model: %v", err)
	}
	const world, update = "var world: World", "advance(monitor, step),"
	for _, c := range []struct {
		mutant mutate.Mutant
		want   string
	}{
		{inModel(productionFile, world, world+" // The monitor is a var.\n/* monitor */"), ""},
		{inModel(productionFile, "world' = after,", "world' = after, monitor.labels.size() < 9,"), "only its own update"},
		{inModel(foldingFile, world, world+"\nval peek = m::monitor"), "folding.qnt:9: only its own update"},
		{inMonitor(update, update+" monitor.labels == Set(),"), "only its own update"},
		{inMonitor(update, "advance(monitor, { ...step, value: monitor.cursors[0] }),"), "only its own update"},
		{inModel(productionFile, world, world+"\nvar spare: Monitor"), "one monitor, and no more"},
		{inModel(productionFile, world, world+"\nvar\nhistory: List[Step]"), "one monitor, and no more"},
		{inModel(foldingFile, world, world+"\nvar monitor: Monitor"), "2 times, not once"},
		{inMonitor("var monitor: Monitor", ""), "0 times, not once"},
		{frozenMonitor, "0 times, not once"},
		{inModel(foldingFile, world, world+"\nimport controls.* from \"./controls\""), "exempt"},
	} {
		w := workspace{root: root, scratch: t.TempDir()}
		t.Run(c.mutant.New, func(t *testing.T) { wantError(t, lint(os.DirFS(must(w.plant(c.mutant)))), c.want) })
	}
}
