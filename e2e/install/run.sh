#!/usr/bin/env bash
# Installs the last commit as a user would, from its archive and with "go
# install" from a git URL, and uses each copy once the source is gone.
# It needs Linux or macOS, Go and git, and leaves Go's module cache as it was.
set -euo pipefail

module=github.com/pleat/pleat
version=v0.999.0
checkout=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'chmod -R u+w "$work"; rm -rf "$work"' EXIT

fail() {
	echo "$0: $*" >&2
	exit 1
}

git init -q "$work/source"
git -C "$work/source" fetch -q "$checkout" HEAD
git -C "$work/source" checkout -q -b main FETCH_HEAD
git -C "$work/source" tag "$version"

echo "== building the archive"
target=$(go env GOHOSTOS)/$(go env GOHOSTARCH)
archive=$(go run -C "$work/source" -trimpath ./internal/lab/release --target "$target" --out "$work/dist")
(cd "$work/dist" && shasum -a 256 --check SHA256SUMS)
tar -xzf "$archive" -C "$work"
unpacked=$work/pleat_${version}_${target/\//_}
for file in LICENSE THIRD_PARTY_LICENSES README.md docs/dev/releasing.md; do
	[[ -s $unpacked/$file ]] || fail "the archive lacks $file"
done

echo "== go install from file://$work/source"
proxies=file://$(go env GOMODCACHE)/cache/download,$(go env GOPROXY)
(cd "$work" && env CGO_ENABLED=0 GOBIN="$work/bin" GOMODCACHE="$work/modules" GOPROXY="$proxies" GOPRIVATE="$module" \
	GIT_ALLOW_PROTOCOL=file GIT_CONFIG_COUNT=1 \
	GIT_CONFIG_KEY_0="url.file://$work/source.insteadOf" GIT_CONFIG_VALUE_0="https://$module" \
	go install -trimpath "$module/cmd/pleat@latest")

chmod -R u+w "$work/modules"
rm -rf "$work/source" "$work/modules"

example=$unpacked/examples/session.jsonl
pleat() { env -i HOME="$PWD" "$program" "$@"; }
for program in "$unpacked/pleat" "$work/bin/pleat"; do
	echo "== using $program"
	cd "$(mktemp -d "$work/home.XXXXXX")"
	[[ $(pleat version) == "pleat $version"$'\n'* ]] || fail "it is not $version: $(pleat version)"

	pleat fold "$example" --budget 2000 >view.jsonl 2>log
	grep -q 'pleat:[a-z0-9]\{24\}' view.jsonl || fail "the example was not folded"
	pleat export "$(grep -o 'pleat:[a-z0-9]\{24\}' log)" | cmp - "$example"
done
echo "both copies work"
