#!/usr/bin/env bash
# Has an agent do the audit's task under pleat wrap, with its own compaction on,
# and then resumes it for two more turns. It fails if a turn does, or if the
# agent's settings have changed.
#
#   wrapped.sh AGENT API URL WINDOW
set -euo pipefail

export WRAP="pleat wrap --log $PWD/../proxy.log" SUMS=$PWD/../settings.sum
agent.sh "$@"
PROMPT="Thank you. How many parts were there?" agent.sh "$@" resume
PROMPT="And which came last?" agent.sh "$@" resume
sha256sum --check --quiet "$SUMS"
if grep "has its history compacted" ../proxy.log; then
	exit 1
fi
