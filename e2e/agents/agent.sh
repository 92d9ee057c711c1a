#!/usr/bin/env bash
# Configures one real agent under $HOME and runs one turn of it. run.sh calls
# this inside its sandbox; it overwrites the agent's settings, so do not run it
# in your own home.
#
#   agent.sh AGENT API URL COMPACTION [resume]
#
# AGENT is pi, opencode, codex, codex-lite, claude, claude-sonnet or gemini.
# COMPACTION is "off", or the window that the agent should believe it has.
#
#   WRAP      goes before the agent's command, as in "pleat wrap"
#   PROMPT    replaces the audit's task
#   SUMS      a file that gets the checksums of the settings
#   LOGIN     gives pi, Codex or Claude Code a dummy subscription login in place of a key
#   MCP       stdio or http gives opencode pleat's tools as a tool server
#   TERMINAL  starts the agent's interactive interface, with no prompt
set -euo pipefail
[[ ${SANDBOXED:-} ]] || { echo "agent.sh: use run.sh, which gives the agent a HOME of its own" >&2; exit 2; }

agent=$1 api=$2 url=$3 window=$4 resume=${5:-}
prompt=${PROMPT:-$PLEAT_SIM_TASK}
compacts=true
claude_login=sk-ant-oat01-fake
if [[ $window == off ]]; then
	compacts=false window=100000000
fi
case $api in
anthropic | vertex | bedrock) model=claude-sonnet-4-5 ;;
chat) model=local-model ;;
responses) model=gpt-5.5 ;;
gemini) model=gemini-2.5-pro ;;
esac

# The agent is to find its provider in its own settings, and not in the audit's variables.
unset "${!ANTHROPIC_@}" "${!OPENAI_@}" "${!GOOGLE_@}"

# save FILE writes a file of settings, unless an earlier turn has.
save() {
	[[ ! $resume ]] || return 0
	mkdir -p "$(dirname "$1")"
	cat >"$1"
	[[ ! ${SUMS:-} ]] || sha256sum "$1" >>"$SUMS"
}

# start COMMAND... -- ARGUMENT... runs the agent. What follows -- makes it run one turn and end.
start() {
	local command=()
	while [[ $1 != -- ]]; do
		command+=("$1")
		shift
	done
	shift
	[[ ${TERMINAL:-} ]] || command+=("$@")
	exec ${WRAP:-} "${command[@]}"
}

run_pi() {
	local format=openai-$api base=$url/v1 key=${LOGIN:+$claude_login}
	case $api in
	anthropic) format=anthropic-messages base=$url ;;
	chat) format=openai-completions ;;
	gemini) format=google-generative-ai base=$url/v1beta ;;
	esac
	save ~/.pi/agent/models.json <<-EOF
		{"providers": {"fake": {
		  "baseUrl": "$base", "api": "$format", "apiKey": "${key:-fake}",
		  "models": [{"id": "$model", "reasoning": true, "contextWindow": $window, "maxTokens": 8192}]
		}}}
	EOF
	save ~/.pi/agent/settings.json <<-EOF
		{"compaction": {"enabled": $compacts}, "enableInstallTelemetry": false}
	EOF
	export PI_OFFLINE=1 PI_TELEMETRY=0 PI_SKIP_VERSION_CHECK=1
	start "$AGENTS/.bin/pi" --provider fake --model "$model" --thinking medium ${resume:+--continue} -- -p "$prompt"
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
	save ~/.config/opencode/opencode.json <<-EOF
		{
		  "\$schema": "https://opencode.ai/config.json",
		  "model": "$provider/$model",
		  "compaction": {"auto": $compacts},
		  "provider": {"$provider": {
		    "npm": "@ai-sdk/$sdk",
		    "options": {"baseURL": "$url/v1", "apiKey": "fake"},
		    "models": {"$model": {"reasoning": true, "options": $options, "limit": {"context": $window, "input": $window, "output": 8192}}}
		  }},
		  "mcp": $mcp,
		  "enabled_providers": ["$provider"], "autoupdate": false, "share": "disabled", "snapshot": false
		}
	EOF
	for feature in AUTOUPDATE MODELS_FETCH LSP_DOWNLOAD DEFAULT_PLUGINS CLAUDE_CODE EXTERNAL_SKILLS; do
		export "OPENCODE_DISABLE_$feature=1"
	done
	export OPENCODE_PURE=1 npm_config_offline=true
	start "$AGENTS/opencode-linux-$(node -p process.arch)/bin/opencode" -- run ${resume:+--continue} "$prompt"
}

run_codex() {
	local limit="model_context_window = $window" credential='env_key = "OPENAI_API_KEY"' token
	if [[ ${LOGIN:-} ]]; then
		credential='requires_openai_auth = true'
		token=e30.$(node -p 'Buffer.from(JSON.stringify({exp: 4e9, "https://api.openai.com/auth":
			{chatgpt_plan_type: "plus", chatgpt_account_id: "fake"}})).toString("base64url")').fake
		save ~/.codex/auth.json <<-EOF
			{"auth_mode": "chatgpt", "last_refresh": "$(date -u +%FT%TZ)",
			 "tokens": {"id_token": "$token", "access_token": "$token", "refresh_token": "fake", "account_id": "fake"}}
		EOF
	fi
	[[ $agent == codex ]] || model=gpt-6.1-sol
	# Codex holds a window to its catalog's, so a larger one takes another catalog.
	if ((window > 272000)); then
		limit="model_catalog_json = \"$HOME/.codex/catalog.json\""
		"$AGENTS/.bin/codex" debug models --bundled | node -e '
			const catalog = JSON.parse(require("fs").readFileSync(0));
			for (const m of catalog.models) m.context_window = m.max_context_window = +process.argv[1];
			console.log(JSON.stringify(catalog));' "$window" >~/catalog.json
		save ~/.codex/catalog.json <~/catalog.json
	fi
	save ~/.codex/config.toml <<-EOF
		model = "$model"
		model_provider = "fake"
		chatgpt_base_url = "$url"
		$limit
		approval_policy = "never"
		sandbox_mode = "read-only"
		web_search = "disabled"
		check_for_update_on_startup = false

		[model_providers.fake]
		name = "fake"
		base_url = "$url/v1"
		$credential
		wire_api = "responses"

		[projects."$PWD"]
		trust_level = "trusted"

		[notice.model_migrations]
		"gpt-5.5" = "gpt-6-sol"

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
	export OPENAI_API_KEY=fake
	start "$AGENTS/.bin/codex" -- exec --skip-git-repo-check ${resume:+resume --last} "$prompt"
}

run_claude() {
	local variables credential='"ANTHROPIC_AUTH_TOKEN": "fake"'
	[[ ! ${LOGIN:-} ]] || credential='"CLAUDE_CODE_OAUTH_TOKEN": "'$claude_login'"'
	case $api in
	anthropic) variables='"ANTHROPIC_BASE_URL": "'$url'", '$credential ;;
	vertex) variables='"CLAUDE_CODE_USE_VERTEX": "1", "ANTHROPIC_VERTEX_BASE_URL": "'$url'/v1", "CLAUDE_CODE_SKIP_VERTEX_AUTH": "1",
		"ANTHROPIC_VERTEX_PROJECT_ID": "fake", "CLOUD_ML_REGION": "us-east5"' ;;
	bedrock) variables='"CLAUDE_CODE_USE_BEDROCK": "1", "ANTHROPIC_BEDROCK_BASE_URL": "'$url'", "AWS_BEARER_TOKEN_BEDROCK": "fake",
		"AWS_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true"' ;;
	esac
	[[ $agent == claude-sonnet ]] || model=opus
	save ~/.claude/settings.json <<-EOF
		{
		  "model": "$model", "autoCompactEnabled": $compacts, "permissions": {"allow": ["Bash", "Read"], "defaultMode": "default"},
		  "env": {$variables, "CLAUDE_CODE_MAX_CONTEXT_TOKENS": "$window", "CLAUDE_CODE_MAX_OUTPUT_TOKENS": "8192"}
		}
	EOF
	if [[ ${TERMINAL:-} ]]; then
		echo '{"hasCompletedOnboarding": true, "hasSeenAutoDefaultNudge": true,
			"projects": {"'"$PWD"'": {"hasTrustDialogAccepted": true}}}' >~/.claude.json
	fi
	export CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 DISABLE_AUTOUPDATER=1 DISABLE_TELEMETRY=1 DISABLE_ERROR_REPORTING=1
	start "$AGENTS/@anthropic-ai/claude-code-linux-$(node -p process.arch)/claude" ${resume:+--continue} -- -p "$prompt"
}

run_gemini() {
	# It assumes a window of 2^20 tokens, and takes only the share at which to compact.
	save ~/.gemini/settings.json <<-EOF
		{
		  "security": {"auth": {"selectedType": "gemini-api-key"}},
		  "model": {"name": "$model", "compressionThreshold": $(node -p "0.8 * $window / 2 ** 20")},
		  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
		  "privacy": {"usageStatisticsEnabled": false}, "telemetry": {"enabled": false}
		}
	EOF
	save ~/.gemini/.env <<-EOF
		GOOGLE_GEMINI_BASE_URL=$url
		GEMINI_API_KEY=fake
	EOF
	export GEMINI_CLI_TRUST_WORKSPACE=true
	start "$AGENTS/.bin/gemini" --yolo ${resume:+--resume latest} -- -p "$prompt"
}

"run_${agent%-*}"
