package main

import "regexp"

// A platform is a target in the words of Python and of Node.
type platform struct {
	wheelTags       []string
	nodeOS, nodeCPU string
}

// The program links no C library, so one Linux build serves glibc and musl. Go 1.26 needs macOS 12.
var platforms = map[string]platform{
	"linux/amd64":   {[]string{"manylinux_2_17_x86_64", "musllinux_1_1_x86_64"}, "linux", "x64"},
	"linux/arm64":   {[]string{"manylinux_2_17_aarch64", "musllinux_1_1_aarch64"}, "linux", "arm64"},
	"darwin/amd64":  {[]string{"macosx_12_0_x86_64"}, "darwin", "x64"},
	"darwin/arm64":  {[]string{"macosx_12_0_arm64"}, "darwin", "arm64"},
	"windows/amd64": {[]string{"win_amd64"}, "win32", "x64"},
	"windows/arm64": {[]string{"win_arm64"}, "win32", "arm64"},
}

var goVersion = regexp.MustCompile(`^v(\d+\.\d+\.\d+)(.*)$`)

// splitVersion returns a version's three numbers, and the rest in the syntax of semantic versions.
func splitVersion(version string) (numbers, rest string) {
	parts := goVersion.FindStringSubmatch(version)
	if parts == nil {
		return "0.0.0", "-" + version // Go could not tell it
	}
	return parts[1], parts[2]
}
