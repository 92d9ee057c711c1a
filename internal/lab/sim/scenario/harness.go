package scenario

import (
	"math/rand/v2"
	"slices"

	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/lab/sim/harness"
	"github.com/pleat/pleat/internal/lab/sim/runner"
	"github.com/pleat/pleat/internal/lab/sim/stage"
	"github.com/pleat/pleat/internal/lab/sim/trace"
	"github.com/pleat/pleat/internal/lab/sim/witness"
)

var places = slices.Concat(harness.InsidePlaces, harness.OutsidePlaces)

var harnessScenarios = []*runner.Scenario{
	ofLauncher("harness.external_system_md_materialized", "A prompt and a profile from outside are copied in, however their paths are written.",
		labels{witness.PromptCopiedIn, witness.ProfileMirrored}, func(r *rand.Rand) []harness.Step {
			return []harness.Step{harness.Prompt{Place: pick(r, harness.OutsidePlaces...)}, harness.Profile{Place: pick(r, harness.OutsidePlaces...)}}
		}),
	ofLauncher("harness.workspace_system_md_not_rewritten", "A prompt inside the workspace is left where it is, and as it is.",
		labels{witness.PromptLeftInPlace}, func(r *rand.Rand) []harness.Step {
			return []harness.Step{harness.Prompt{Place: pick(r, harness.InsidePlaces...)}, harness.Profile{Place: pick(r, places...)}}
		}),
	ofLauncher("harness.missing_system_md_fails_loudly", "A prompt or a profile that is missing, empty or of the wrong kind stops the launch.",
		labels{witness.LaunchRefused}, func(r *rand.Rand) (steps []harness.Step) {
			for _, flaw := range harness.Flaws {
				steps = append(steps, harness.Prompt{Place: pick(r, places...), Flaw: flaw}, harness.Prepare{})
			}
			return append(steps, harness.Prompt{Place: pick(r, places...)}, harness.Profile{Place: pick(r, places...), Flaw: pick(r, harness.Flaws...)})
		}),
	{
		ID: "harness.system_md_forwarded_to_child_env", Layer: 3, Subject: trace.Launcher,
		Story:     "A real child reads its prompt, and works through the proxy for twice its window.",
		Witnesses: labels{witness.ChildReadPrompt},
		Case: func(r *rand.Rand) runner.Case {
			window := between(r, 3000, 6000)
			child := harness.Child{API: pick(r, fake.APIs...), Stream: oneIn(r, 2), Window: window, Output: window / 16, Status: pick(r, 0, 3, 42)}
			layout := append(surroundings(r), harness.Prompt{Place: pick(r, places...)}, harness.Profile{Place: pick(r, places...)})
			return harness.ChildCase(child, layout, stage.GuestScript(r, window, 2, true))
		},
	},
}

// ofLauncher returns a scenario of layer 2, which prepares a launch after those steps.
func ofLauncher(id, story string, witnesses labels, steps func(*rand.Rand) []harness.Step) *runner.Scenario {
	return &runner.Scenario{ID: id, Layer: 2, Subject: trace.Launcher, Story: story, Witnesses: witnesses, Case: func(r *rand.Rand) runner.Case {
		return harness.Case(slices.Concat(surroundings(r), steps(r), []harness.Step{harness.Prepare{}}))
	}}
}

// surroundings returns about half of what else a launch can have.
func surroundings(r *rand.Rand) []harness.Step {
	return slices.DeleteFunc([]harness.Step{
		harness.Sandbox{Variable: pick(r, "", "AGENT_ROOT")},
		harness.LinkWorkspace{},
		harness.Variable{Name: "ANTHROPIC_API_KEY", Forwarded: true},
		harness.Variable{Name: "BUILD_NUMBER", Flag: pick(r, "BUILD_NUMBER", "BUILD_*"), Forwarded: true},
		harness.Variable{Name: "AWS_SECRET_ACCESS_KEY"},
		harness.Variable{Name: "DEPLOY_TOKEN", Flag: "DEPLOY"},
	}, func(harness.Step) bool { return oneIn(r, 2) })
}
