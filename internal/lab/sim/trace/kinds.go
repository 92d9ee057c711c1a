package trace

// These names are what readers of traces rely on.

func (*ScenarioStart) kind() string        { return "scenario_start" }
func (*StepStarted) kind() string          { return "step_started" }
func (*SystemPromptBuilt) kind() string    { return "system_prompt_built" }
func (*WorldChanged) kind() string         { return "world_changed" }
func (*RequestSent) kind() string          { return "request_sent" }
func (*RequestEnded) kind() string         { return "request_ended" }
func (*PreStepCalled) kind() string        { return "extension_pre_step_called" }
func (*ViewPlanned) kind() string          { return "view_planned" }
func (*ViewFailed) kind() string           { return "view_failed" }
func (*StoreFailed) kind() string          { return "store_failed" }
func (*HandleExpanded) kind() string       { return "handle_expanded" }
func (*ProviderCallPrepared) kind() string { return "provider_call_prepared" }
func (*ProviderResult) kind() string       { return "provider_result" }
func (*ToolPolicyDecision) kind() string   { return "tool_policy_decision" }
func (*ToolResultAppended) kind() string   { return "tool_result_appended" }
func (*LoopTotalsUpdated) kind() string    { return "loop_totals_updated" }
func (*SummaryRequested) kind() string     { return "summary_requested" }
func (*WorkSettled) kind() string          { return "work_settled" }
func (*AgentStarted) kind() string         { return "agent_started" }
func (*ThreadContinued) kind() string      { return "thread_continued" }
func (*HistoryReadBack) kind() string      { return "history_read_back" }
func (*AgentEnded) kind() string           { return "agent_ended" }
func (*HarnessEnvPrepared) kind() string   { return "harness_env_prepared" }
func (*ChildSpawnPrepared) kind() string   { return "child_spawn_prepared" }
func (*ChildExited) kind() string          { return "child_exited" }
func (*HarnessCleaned) kind() string       { return "harness_cleaned" }
func (*PolicyDecided) kind() string        { return "policy_decided" }
func (*ScenarioEnd) kind() string          { return "scenario_end" }
