package api

import "regexp"

var (
	crowded       = regexp.MustCompile(`(?i)context size has been exceeded|kv cache is full|failed to find (a memory|free space|an? available) ?(slot|in the kv)`)
	refusedSystem = regexp.MustCompile(`(?i)(system|developer)['" ]+(role|message|prompt|instruction)s?.{0,40}not (supported|enabled|allowed)|not support.{0,20}\bsystem\b`)
	refusedCap    = regexp.MustCompile(`(?i)(unsupported|unrecognized|unknown|unexpected|extra|not (supported|permitted|allowed)).{0,80}\bmax_(completion_)?tokens|` +
		`\bmax_(completion_)?tokens\b.{0,80}(unsupported|not (supported|permitted|allowed))`)
)

func (f *Failure) says(wording *regexp.Regexp) bool {
	return wording.MatchString(f.Message[:min(len(f.Message), wordingBytes)])
}

// Crowded reports whether a server ran out of the context that its requests share.
func (f *Failure) Crowded() bool { return f.says(crowded) }

// SharesSlots reports whether a response comes from a server whose requests share one context unless it is told otherwise.
func SharesSlots(server string) bool { return server == "llama.cpp" }

// RefusesCapField reports whether a server wants the output cap under its other name.
func (f *Failure) RefusesCapField() bool { return f.says(refusedCap) }

// RefusesSystem reports whether a model takes no system prompt.
func (f *Failure) RefusesSystem() bool { return f.says(refusedSystem) }
