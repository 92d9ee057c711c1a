package audit

import (
	"context"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// outputGrace is how long to wait for output from what the agent left running.
const outputGrace = time.Second

// Command returns the agent that is a shell command. Its output goes to output, if that is not nil.
func Command(command string, output io.Writer) Agent {
	return func(ctx context.Context, s Session) (int, error) {
		cmd := shell(ctx, command)
		cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = s.environ(os.Environ()), output, output, outputGrace
		if err := cmd.Start(); err != nil {
			return 0, err
		}
		_ = cmd.Wait()   // The exit status says how it ended.
		_ = cmd.Cancel() // It may have left children behind.
		return cmd.ProcessState.ExitCode(), nil
	}
}

// environ returns the agent's environment. It has no API keys, so that an agent
// that ignores the base URL cannot spend one.
func (s Session) environ(inherited []string) []string {
	return append(slices.DeleteFunc(inherited, func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return strings.HasSuffix(name, "_API_KEY") || strings.HasSuffix(name, "_AUTH_TOKEN")
	}),
		"PLEAT_SIM_URL="+s.URL, "PLEAT_SIM_TASK="+s.Task, "PLEAT_SIM_WINDOW="+strconv.Itoa(s.Window),
		"ANTHROPIC_BASE_URL="+s.URL, "ANTHROPIC_API_KEY=fake",
		"OPENAI_BASE_URL="+s.URL+"/v1", "OPENAI_API_KEY=fake",
		"GOOGLE_GEMINI_BASE_URL="+s.URL, "GEMINI_API_KEY=fake",
	)
}
