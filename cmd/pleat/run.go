package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/pleat/pleat/internal/launch"
	"github.com/pleat/pleat/internal/proxy"
	"github.com/pleat/pleat/internal/wrap"
)

type runCmd struct {
	Agent []string `arg:"" passthrough:"partial" help:"The agent's command and its arguments."`

	Env       []string `group:"Agent" sep:"none" placeholder:"NAME" help:"Also forward these variables: NAME, PREFIX* or a list of them; or set one with NAME=VALUE. Repeatable."`
	Workspace string   `group:"Agent" placeholder:"DIR" help:"Where the agent runs (default: here)."`
	SystemMD  string   `group:"Agent" name:"system-md" env:"PLEAT_SYSTEM_MD,SYSTEM_MD" placeholder:"FILE" help:"A system prompt, passed as SYSTEM_MD and copied into the workspace if it is outside."`
	Profile   string   `group:"Agent" placeholder:"DIR" help:"A folder of settings, passed as PLEAT_PROFILE and copied likewise."`
	Log       string   `group:"Agent" placeholder:"FILE" help:"Append the proxy's log to this file. On a terminal the default is to show its warnings once the agent ends."`
	DryRun    bool     `group:"Agent" help:"Print what would be set, copied and allowed, and start nothing."`

	Sandbox    bool     `group:"Sandbox" help:"Confine the agent's files to the workspace and what it needs to run (Linux)."`
	SandboxVar string   `group:"Sandbox" placeholder:"NAME" help:"The variable that is set to the workspace (default: PLEAT_FS_SANDBOX)."`
	AllowRead  []string `group:"Sandbox" sep:"none" placeholder:"PATH" help:"Also let it read and execute this. Repeatable."`
	AllowWrite []string `group:"Sandbox" sep:"none" placeholder:"PATH" help:"Also let it change this. Repeatable."`

	upstreamFlags
	proxyFlags
}

func (*runCmd) Help() string {
	return `The agent gets ANTHROPIC_BASE_URL and OPENAI_BASE_URL, an allowlist of the
environment and pleat's signals, and its exit status becomes pleat's.
docs/reference/launch.md has the details.

Example:

  pleat run --upstream https://api.anthropic.com --budget 100000 -- my-agent`
}

func (c *runCmd) Run(ctx context.Context, con *console) error {
	// A launch that cannot work is refused before a store is made.
	plan, err := c.prepare("http://" + anyLoopbackPort)
	if err != nil {
		return err
	}
	if c.DryRun {
		_, err := fmt.Fprint(con.out, plan)
		return err
	}
	config := proxy.Config{Project: plan.Workspace}
	if config.Upstream, config.Named, err = c.upstreams(); err != nil {
		return err
	}
	// The log stays off a terminal, which the agent may be drawing on.
	status, totals, err := hosting{&c.proxyFlags, config, c.Log, isTerminal(con.err), c.prepare}.run(ctx, con)
	if err != nil {
		return err
	}
	if totals.Requests == 0 {
		tellSilence(con.err, wrap.OtherSilence(plan.Program))
	}
	return exitStatus(status)
}

func (c *runCmd) prepare(proxyURL string) (*launch.Plan, error) {
	config := launch.Config{
		Command: agentCommand(c.Agent), ProxyURL: proxyURL, Workspace: c.Workspace, RunID: strings.ToLower(rand.Text()[:8]),
		SystemMD: c.SystemMD, Profile: c.Profile,
		Sandbox: c.Sandbox, SandboxVar: c.SandboxVar, AllowRead: c.AllowRead, AllowWrite: c.AllowWrite,
	}
	var err error
	if config.Environ, config.Defaults, err = c.agentEnviron(); err != nil {
		return nil, err
	}
	for _, entry := range c.Env {
		if strings.Contains(entry, "=") {
			config.Env = append(config.Env, entry)
		} else {
			config.Env = append(config.Env, strings.Fields(strings.ReplaceAll(entry, ",", " "))...)
		}
	}
	if c.Sandbox {
		if err := launch.CheckSandbox(); err != nil {
			return nil, err
		}
	}
	return launch.Prepare(config)
}
