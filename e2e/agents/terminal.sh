#!/usr/bin/env bash
# Uses an agent's interactive interface under pleat wrap, from a shell in tmux:
# the task, a second turn, Ctrl-Z and fg, a third turn, and the agent's own way out.
#
#   terminal.sh AGENT API URL WINDOW READY QUIT
#
# READY is on the screen once the agent takes a prompt, and QUIT ends it.
set -euo pipefail

ready=$5 quit=$6
export WRAP="pleat wrap --log $PWD/../proxy.log" SUMS=$PWD/../settings.sum TERMINAL=1 LANG=C.UTF-8
term() { tmux -S "$HOME/tmux" "$@"; }
trap 'term capture-pane -p >&2; term kill-server' EXIT

# await PATTERN [COUNT] waits until so many lines of the screen match.
await() {
	for _ in {1..600}; do
		(($(term capture-pane -p | grep -cE "$1") < ${2:-1})) || return 0
		sleep 0.5
	done
	echo "terminal.sh: the screen never showed $1" >&2
	return 1
}

# An agent takes keys that come at once for a paste.
enter() {
	term send-keys -l "$1"
	sleep 1
	term send-keys Enter
}

term new-session -d -x 160 -y 150 'bash --norc'
enter "agent.sh $1 $2 $3 $4"
await "$ready"
enter "$PLEAT_SIM_TASK"
await 'every part\. Done'
enter "Thank you. How many parts were there?"
await 'every part\. Done' 2

term send-keys C-z
await 'Stopped'
enter 'clear; fg'
await "$ready"
enter "And which came last?"
await 'every part\. Done' 3

enter "$quit"
await '^pleat: [0-9]+ requests, [1-9][0-9]* refolds'
enter 'echo "status $?"'
await '^status 0'

# An interactive agent notes in its settings what it has shown. Nothing of pleat's may get there.
while read -r _ file; do
	if grep -E '/pleat/|pleat-wrap-|100000000' "$file"; then
		exit 1
	fi
done <"$SUMS"
