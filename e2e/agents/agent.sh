#!/usr/bin/env bash
# Configures one real agent under $HOME and runs one turn of it. run.sh calls
# this inside its sandbox; it overwrites the agent's settings, so do not run it
# in your own home.
#
#   agent.sh AGENT API URL COMPACTION [resume]
#
# AGENT is pi, opencode, codex or codex-lite. COMPACTION is "off", or the window
# that the agent should believe it has. With MCP=stdio, opencode gets pleat mcp
# as a tool server, and with MCP=http the proxy's own.
set -euo pipefail
[[ ${SANDBOXED:-} ]] || { echo "agent.sh: use run.sh, which gives the agent a HOME of its own" >&2; exit 2; }

agent=$1 api=$2 url=$3 window=$4 resume=${5:-}
compacts=true
if [[ $window == off ]]; then
	compacts=false window=100000000
fi
case $api in
anthropic) model=claude-sonnet-4-5 ;;
chat) model=local-model ;;
responses) model=gpt-5.5 ;;
esac

run_pi() {
	local format=openai-$api base=$url/v1
	case $api in
	anthropic) format=anthropic-messages base=$url ;;
	chat) format=openai-completions ;;
	esac
	mkdir -p ~/.pi/agent
	cat >~/.pi/agent/models.json <<-EOF
		{"providers": {"pleat": {
		  "baseUrl": "$base", "api": "$format", "apiKey": "fake",
		  "models": [{"id": "$model", "reasoning": true, "contextWindow": $window}]
		}}}
	EOF
	cat >~/.pi/agent/settings.json <<-EOF
		{"compaction": {"enabled": $compacts}, "enableInstallTelemetry": false}
	EOF
	export PI_OFFLINE=1 PI_TELEMETRY=0 PI_SKIP_VERSION_CHECK=1
	exec "$AGENTS/.bin/pi" --provider pleat --model "$model" --thinking medium ${resume:+--continue} -p "$PLEAT_SIM_TASK"
}

run_opencode() {
	local provider=openai sdk=openai options='{}' feature mcp='{}'
	case $api in
	anthropic) provider=anthropic sdk=anthropic options='{"thinking": {"type": "enabled", "budgetTokens": 2048}}' ;;
	chat) provider=local sdk=openai-compatible ;;
	esac
	case ${MCP:-} in
	stdio) mcp='{"pleat": {"type": "local", "command": ["pleat", "mcp"]}}' ;;
	http) mcp='{"pleat": {"type": "remote", "url": "'$url'/mcp"}}' ;;
	esac
	cat >~/opencode.json <<-EOF
		{
		  "model": "$provider/$model",
		  "compaction": {"auto": $compacts},
		  "provider": {"$provider": {
		    "npm": "@ai-sdk/$sdk",
		    "options": {"baseURL": "$url/v1", "apiKey": "fake"},
		    "models": {"$model": {"reasoning": true, "options": $options, "limit": {"context": $window, "output": 8192}}}
		  }},
		  "mcp": $mcp,
		  "enabled_providers": ["$provider"], "autoupdate": false, "share": "disabled", "snapshot": false
		}
	EOF
	for feature in AUTOUPDATE MODELS_FETCH LSP_DOWNLOAD DEFAULT_PLUGINS CLAUDE_CODE EXTERNAL_SKILLS; do
		export "OPENCODE_DISABLE_$feature=1"
	done
	export OPENCODE_CONFIG=~/opencode.json OPENCODE_PURE=1 npm_config_offline=true
	exec "$AGENTS/opencode-linux-$(node -p process.arch)/bin/opencode" run ${resume:+--continue} "$PLEAT_SIM_TASK"
}

run_codex() {
	[[ $agent == codex ]] || model=gpt-6.1-sol
	mkdir -p ~/.codex
	# Codex has no switch for compaction, only a catalog that states the window.
	"$AGENTS/.bin/codex" debug models --bundled | node -e '
		const catalog = JSON.parse(require("fs").readFileSync(0));
		for (const m of catalog.models) m.context_window = m.max_context_window = +process.argv[1];
		console.log(JSON.stringify(catalog));' "$window" >~/.codex/catalog.json
	cat >~/.codex/config.toml <<-EOF
		model = "$model"
		model_provider = "pleat"
		model_catalog_json = "$HOME/.codex/catalog.json"
		approval_policy = "never"
		sandbox_mode = "read-only"
		web_search = "disabled"
		check_for_update_on_startup = false

		[model_providers.pleat]
		name = "pleat"
		base_url = "$url/v1"
		env_key = "OPENAI_API_KEY"
		wire_api = "responses"

		[analytics]
		enabled = false

		[otel]
		metrics_exporter = "none"

		[features]
		apps = false
		plugins = false
		remote_plugin = false
		api_key_model_discovery = false
		daemon_auto_start = false
		unbounded_connection_retries = false
	EOF
	exec "$AGENTS/.bin/codex" exec --skip-git-repo-check ${resume:+resume --last} "$PLEAT_SIM_TASK"
}

"run_${agent%-lite}"
