#!/usr/bin/env bash
# Tests the proxy against the real llama.cpp, Ollama and LiteLLM, which serve a
# real model. Once they are installed, all runs with a cleared environment and a
# fresh HOME, in a network namespace that has only loopback. It needs Linux, Go,
# micromamba, Python 3.11 with venv, unshare and ip.
#
#   e2e/servers/run.sh [PATTERN]    runs the tests whose names match, as go test -run does
#
# SERVERS is where they are installed, by default in your cache. PLEAT is the
# binary to test; without it one is built. THREADS is for inference, by default 1.
# Logs, and all that the servers were sent and answered, are left in OUT.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
servers=${SERVERS:-${XDG_CACHE_HOME:-$HOME/.cache}/pleat-servers}
out=${OUT:-$(mktemp -d)}
mkdir -p "$servers" "$out/bin"

[[ -x $servers/llama/bin/llama-server ]] || micromamba create -y -q -p "$servers/llama" -c conda-forge 'llama.cpp=9222=cpu*'
[[ -x $servers/ollama/bin/ollama ]] || micromamba create -y -q -p "$servers/ollama" -c conda-forge 'ollama=0.24.0=cpu*'
if [[ ! -x $servers/py/bin/litellm ]]; then
	python3 -m venv "$servers/py"
	"$servers/py/bin/pip" install -q 'litellm[proxy]==1.82.6' gguf==0.19.0 safetensors huggingface_hub
fi
if [[ ! -f $servers/model.gguf ]]; then
	"$servers/py/bin/hf" download HuggingFaceTB/SmolLM2-135M-Instruct --local-dir "$servers/hf" --include '*.json' --include model.safetensors
	"$servers/py/bin/python" "$here/convert.py" "$servers/hf" "$servers/model.part"
	mv "$servers/model.part" "$servers/model.gguf"
fi

if [[ ${PLEAT:-} ]]; then
	cp "$PLEAT" "$out/bin/pleat"
else
	go build -C "$here/../.." -o "$out/bin/pleat" ./cmd/pleat
fi
go test -C "$here" -c -o "$out/bin/servers.test"

isolate=(unshare --net)
((EUID == 0)) || isolate+=(--map-root-user)
echo "logs are in $out"
cd "$here"
env -i HOME="$(mktemp -d "$out/home.XXXX")" PATH="$out/bin:$servers/llama/bin:$servers/ollama/bin:$servers/py/bin:$PATH" \
	PLEAT_TEST_MODEL="$servers/model.gguf" OUT="$out" THREADS="${THREADS:-1}" OMP_NUM_THREADS="${THREADS:-1}" \
	"${isolate[@]}" sh -c 'ip link set lo up && exec "$@"' sh servers.test -test.v -test.timeout 2h -test.run "${1:-}"
