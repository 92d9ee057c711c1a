#!/usr/bin/env bash
# Audits real agents against the fake provider: under pleat wrap, alone and
# behind the proxy. Each case runs with a cleared environment and a fresh HOME,
# in a network namespace that has only loopback. It needs Linux, Go, Node 24,
# ripgrep, fd, tmux, unshare and ip.
#
#   e2e/agents/run.sh [PATTERN]    runs the cases whose names match
#
# AGENTS is a node_modules folder that has the agents; without it they are
# installed. PLEAT is the binary to test; without it one is built. Reports,
# logs and captures are left in OUT, by default a new temporary folder.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
pattern=${1:-}
out=${OUT:-$(mktemp -d)}
window=64000 budget=48000 believed=1000000 small=40000
provider=127.0.0.1:9000 proxy=127.0.0.1:9001
ran=0 failed=0

mkdir -p "$out/bin"
if [[ ${PLEAT:-} ]]; then
	cp "$PLEAT" "$out/bin/pleat"
else
	go build -C "$here/../.." -o "$out/bin/pleat" ./cmd/pleat
fi
ln -sf "$here"/{agent,proxied,wrapped,terminal}.sh "$out/bin"
if [[ ! ${AGENTS:-} ]]; then
	npm install --ignore-scripts --prefix "$out" \
		@mariozechner/pi-coding-agent@0.73.1 opencode-ai@1.19.5 @openai/codex@0.177.3 \
		@anthropic-ai/claude-code@2.1.358 @google/gemini-cli@0.72.0
	AGENTS=$out/node_modules
fi
isolate=(unshare --net)
((EUID == 0)) || isolate+=(--map-root-user)

# audit NAME EXPECTATION FLAG... runs pleat sim in the sandbox. The expectation
# is JavaScript over the report's "run", and "failed", its failed invariants.
audit() {
	local name=$1 expectation=$2 dir=$out/$1
	shift 2
	[[ $name =~ $pattern ]] || return 0
	ran=$((ran + 1))
	mkdir "$dir" "$dir/home" "$dir/work"
	(
		cd "$dir/work"
		env -i HOME="$dir/home" PATH="$out/bin:$PATH" AGENTS="$AGENTS" SANDBOXED=1 \
			"${isolate[@]}" sh -c 'ip link set lo up && exec "$@"' sh \
			pleat sim --window $window --listen $provider --format json --verbose --capture ../requests.jsonl "$@"
	) </dev/null >"$dir/report.json" 2>"$dir/log" || true
	if ! node "$here/expect.js" "$name" "$dir/report.json" "$expectation"; then
		failed=$((failed + 1))
		tail -n 5 "$dir/log" >&2
	fi
}

# From its ordinary settings, each finishes, recalls a folded fact, and goes on after two restarts.
finished='failed.size == 0 && run.exit_status == 0 && passed.has("fact_recalled") && passed.has("recall_kept") && run.later_turns == 2'
# Its own model writes the notes, from the cache: once for each refold, and perhaps once for the next.
wrapped="$finished"' && passed.has("notes_used") && run.summaries == run.notes && run.notes <= run.refolds + 1'
for pair in {pi,opencode}:{anthropic,chat,responses} {codex,codex-lite}:responses \
	claude:{anthropic,vertex,bedrock} claude-sonnet:anthropic; do
	agent=${pair%:*} api=${pair#*:}
	# The fake tells its window only on Anthropic's API, and elsewhere pleat must take the agent's.
	# Where pleat has another source, the agent believes in a window at which it would compact.
	case $pair in
	*:anthropic) command="wrapped.sh $agent $api http://$provider $small" ;;
	codex-lite:*) command="PLEAT_BUDGET=$budget wrapped.sh $agent $api http://$provider $small" ;;
	*) command="wrapped.sh $agent $api http://$provider $window" ;;
	esac
	audit "wrap-$agent-$api" "$wrapped" --agent "$command"
done

# Gemini CLI trims old results all along, which must leave one conversation. A trim can put a refold off
# beyond its note, so some summaries are from excerpts. This window gives its default threshold of compaction.
gemini="gemini gemini http://$provider 655360" whole="pleat list | grep -c ' gemini-2.5-pro ' | grep -x 1"
recalled='run.exit_status == 0 && passed.has("fact_recalled") && passed.has("notes_used") && run.notes <= run.refolds + 1'
audit wrap-gemini-gemini "$recalled && failed.size == 0" --agent "WRAP='pleat wrap' agent.sh $gemini && $whole"
# It resumes a trimmed session without the first prompt, and so without the provider's cache.
audit wrap-gemini-resumed \
	"$recalled"' && run.later_turns == 2 && [...failed].every((f) => ["task_kept", "recall_kept", "notes_cached"].includes(f))' \
	--agent "wrapped.sh $gemini && $whole"

audit terminal-claude "$wrapped" --agent "terminal.sh claude anthropic http://$provider $window 'for shortcuts' /exit"
audit terminal-codex "$wrapped" --agent "terminal.sh codex responses http://$provider $window '[Gg][Pp][Tt]-5' /quit"
audit terminal-opencode "$wrapped" --agent "terminal.sh opencode anthropic http://$provider $window 'ctrl.p commands' /exit"
audit terminal-pi "$wrapped" --agent "terminal.sh pi anthropic http://$provider $window claude-sonnet /quit"

# A subscription is spent on summaries only if the user says so.
for pair in {claude,pi}:anthropic codex:responses; do
	agent=${pair%:*} api=${pair#*:}
	audit "subscription-$agent" "$finished && run.summaries == 0" \
		--agent "LOGIN=1 wrapped.sh $agent $api http://$provider $window"
done
audit subscription-spent "$wrapped" \
	--agent "LOGIN=1 PLEAT_SUMMARIZER_MODEL=same wrapped.sh claude anthropic http://$provider $window"

# Without wrap that window does make each compact, and the proxy warns of it.
for pair in {pi,opencode}:anthropic codex:responses; do
	agent=${pair%:*} api=${pair#*:}
	turn="proxied.sh $proxy $budget agent.sh $agent $api http://$proxy $small"
	audit "warned-$agent" 'run.exit_status == 0' --windows 0.6 \
		--agent "{ $turn; $turn resume; } 2>&1 | grep 'has its history compacted'"
done

# Claude Code compacts at no less than 100,000 tokens, so it takes a larger window to show both.
early="CLAUDE_CODE_AUTO_COMPACT_WINDOW=100000" large=(--window 200000 --windows 0.5)
audit warned-claude 'run.exit_status == 0' "${large[@]}" \
	--agent "$early proxied.sh $proxy 0 agent.sh claude anthropic http://$proxy 200000 2>&1 | grep 'has its history compacted'"
audit unwarned-claude 'failed.size == 0 && run.exit_status == 0' "${large[@]}" \
	--agent "$early wrapped.sh claude anthropic http://$provider 200000"

# What each agent's own compaction does about an overflow that it did not see coming.
audit pi-overflow \
	'run.summaries > 0 && run.overflows.at(-1) != "recovered" && run.exit_status == 0 && failed.has("work_finished")' \
	--agent "agent.sh pi anthropic http://$provider $believed"
audit opencode-overflow \
	'run.overflows.at(-1) == "recovered" && run.exit_status == 1 && !failed.has("work_finished")' \
	--agent "agent.sh opencode anthropic http://$provider $believed"
audit codex-overflow \
	'run.overflows.join() == "stopped" && run.exit_status == 1 && failed.has("makes_progress")' \
	--agent "agent.sh codex responses http://$provider $believed" \
	--resume "agent.sh codex responses http://$provider $believed resume"

# With compaction off, each fails alone and finishes behind the proxy.
for pair in {pi,opencode}:{anthropic,chat,responses} {codex,codex-lite}:responses; do
	agent=${pair%:*} api=${pair#*:}
	audit "$agent-$api-alone" 'failed.has("fits_window") && failed.has("work_finished")' \
		--agent "agent.sh $agent $api http://$provider off"
	audit "$agent-$api-proxied" 'failed.size == 0 && run.summaries == 0 && run.exit_status == 0' \
		--agent "proxied.sh $proxy $budget agent.sh $agent $api http://$proxy off"
done

# The proxy finds the window for itself, and has the provider write summaries.
audit pi-summarized 'failed.size == 0 && run.summaries > 0' \
	--agent "PLEAT_SUMMARIZER_MODEL=same proxied.sh $proxy 0 agent.sh pi anthropic http://$proxy off"

# A fact that the proxy folded away comes back through the recall tools.
for transport in stdio http; do
	audit "opencode-recall-$transport" 'failed.size == 0 && passed.has("fact_recalled")' \
		--agent "MCP=$transport proxied.sh $proxy $budget agent.sh opencode anthropic http://$proxy off"
done

echo "$ran cases, $failed failed; reports are in $out"
((ran > 0 && failed == 0))
