#!/usr/bin/env bash
# Installs the last commit as a user would: from its archive, its wheel and its npm
# package, and with "go install" from a git URL. It uses each copy once the source
# is gone, with no Go on the path. It needs Linux or macOS, Go, git, Python 3.11
# with venv and Node.js, and leaves Go's module cache as it was.
set -euo pipefail

module=github.com/pleat/pleat
version=v0.999.0
checkout=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
provider=
trap '[[ ! $provider ]] || kill "$provider"; chmod -R u+w "$work"; rm -rf "$work"' EXIT

fail() {
	echo "$0: $*" >&2
	exit 1
}

git init -q "$work/source"
git -C "$work/source" fetch -q "$checkout" HEAD
git -C "$work/source" checkout -q -b main FETCH_HEAD
git -C "$work/source" tag "$version"

echo "== building the release"
target=$(go env GOHOSTOS)/$(go env GOHOSTARCH)
go run -C "$work/source" -trimpath ./internal/lab/release --native --out "$work/dist"
(cd "$work/dist" && shasum -a 256 --check SHA256SUMS)
tar -xzf "$work"/dist/*.tar.gz -C "$work"
unpacked=$work/pleat_${version}_${target/\//_}
for file in LICENSE THIRD_PARTY_LICENSES README.md docs/dev/releasing.md; do
	[[ -s $unpacked/$file ]] || fail "the archive lacks $file"
done

echo "== installing the packages, each with an example's SDK"
clients=$work/source/clients
python3 -m venv "$work/python"
"$work/python/bin/pip" install -q --no-index "$work"/dist/*.whl
"$work/python/bin/pip" install -q --constraint "$clients/requirements.txt" anthropic
cp "$clients"/examples/{anthropic_sdk,inspection}.py "$work/python"
mkdir "$work/node"
cp "$clients"/.npmrc "$clients"/examples/{anthropic_sdk,inspection}.js "$work/node"
(
	cd "$work/node"
	echo '{"type": "module"}' >package.json
	npm install --offline "$work"/dist/*.tgz
	npm install "@anthropic-ai/sdk@$(node -p 'require(process.argv[1]).devDependencies["@anthropic-ai/sdk"]' "$clients/package.json")"
)
node=$(node -p process.execPath)

echo "== go install from file://$work/source"
proxies=file://$(go env GOMODCACHE)/cache/download,$(go env GOPROXY)
(cd "$work" && env CGO_ENABLED=0 GOBIN="$work/bin" GOMODCACHE="$work/modules" GOPROXY="$proxies" GOPRIVATE="$module" \
	GIT_ALLOW_PROTOCOL=file GIT_CONFIG_COUNT=1 \
	GIT_CONFIG_KEY_0="url.file://$work/source.insteadOf" GIT_CONFIG_VALUE_0="https://$module" \
	go install -trimpath "$module/cmd/pleat@latest")

chmod -R u+w "$work/modules"
rm -rf "$work/source" "$work/modules"

example=$unpacked/examples/session.jsonl
pleat() { env -i HOME="$PWD" PATH="$folder" PI_CODING_AGENT_SESSION_DIR="$PWD/pi" pleat "$@"; }
for folder in "$unpacked" "$work/bin" "$work/python/bin" "$work/node/node_modules/.bin"; do
	echo "== using pleat from $folder"
	cd -P "$(mktemp -d "$work/home.XXXXXX")"
	[[ $(pleat version) == "pleat $version"$'\n'* ]] || fail "it is not $version: $(pleat version)"

	touch claude
	chmod +x claude
	[[ $(pleat wrap --dry-run ./claude) == *"set ANTHROPIC_BASE_URL="* ]] || fail "an agent would not be wrapped"

	mkdir pi
	cat >pi/session.jsonl <<-EOT
		{"type":"session","cwd":"$PWD"}
		{"type":"message","message":{"role":"user","content":"Ship it"}}
		{"type":"message","message":{"role":"assistant","content":"On Monday"}}
	EOT
	[[ $(pleat replay --last) == *"Ship it"*"pleat wrap pi" ]] || fail "the last session was not replayed"

	pleat fold "$example" --budget 2000 >view.jsonl 2>log
	grep -q 'pleat:[a-z0-9]\{24\}' view.jsonl || fail "the example was not folded"
	pleat export "$(grep -o 'pleat:[a-z0-9]\{24\}' log)" | cmp - "$example"
done

# A package must find its own program, so the path has nothing.
run_example() {
	echo "== running $2"
	cd "$(mktemp -d "$work/home.XXXXXX")"
	mkfifo url
	env -i HOME="$PWD" "$unpacked/pleat" sim serve --window 12000 --reply Noted. --capture requests.jsonl >url &
	provider=$!
	read -r url <url
	reply=$(env -i HOME="$PWD" PATH="$PWD" ANTHROPIC_API_KEY=dummy "$@" "$url" some-model)
	kill "$provider"
	wait "$provider"
	provider=
	[[ $reply == Noted. ]] || fail "the example said: $reply"
	grep -q 'pleat-recalled.*vermilion' requests.jsonl || fail "the folded fact did not come back"
}
run_example "$work/python/bin/python" "$work/python/anthropic_sdk.py"
run_example "$node" "$work/node/anthropic_sdk.js"
echo "all four copies work"
