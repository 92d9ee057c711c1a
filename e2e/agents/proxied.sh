#!/usr/bin/env bash
# Runs a command while pleat proxy stands in front of the fake provider.
#
#   proxied.sh ADDRESS BUDGET COMMAND...
set -euo pipefail

address=$1 budget=$2
shift 2
pleat proxy --upstream "$PLEAT_SIM_URL" --listen "$address" --budget "$budget" &
proxy=$!
trap 'kill $proxy; wait' EXIT
until (: <>"/dev/tcp/${address/://}") 2>/dev/null; do
	kill -0 $proxy
	sleep 0.1
done
"$@"
