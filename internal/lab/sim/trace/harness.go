package trace

// A Source is a file or folder that the user named for a launch, as the
// simulation laid it out. Paths are relative to the simulation's own folder.
type Source struct {
	// Named is what the user typed, and Real where that leads.
	Named string `json:"named"`
	Real  string `json:"real"`
	// Inside is set if Real is in the workspace.
	Inside bool `json:"inside,omitzero"`
	// Flaw says why the launch has to be refused, if it has.
	Flaw    string `json:"flaw,omitzero"`
	Content Text   `json:"content"`
}

// HarnessEnvPrepared is what the launcher made of its configuration.
type HarnessEnvPrepared struct {
	Workspace string  `json:"workspace"`
	SystemMD  *Source `json:"system_md,omitzero"`
	Profile   *Source `json:"profile,omitzero"`
	Sandbox   bool    `json:"sandbox,omitzero"`
	// Allowed and Withheld are the launcher's variables that the child is to get, and is not.
	Allowed  []string `json:"allowed,omitempty"`
	Withheld []string `json:"withheld,omitempty"`
	// Forwarded lists those of both that are in the child's environment.
	Forwarded []string `json:"forwarded,omitempty"`
	Refusal   string   `json:"refusal,omitzero"`
}

// A Sight is a path that the child is told of, and what it finds there.
type Sight struct {
	// Path is empty if the variable is not set.
	Path     string `json:"path"`
	Readable bool   `json:"readable"`
	Content  Text   `json:"content"`
}

// Sights is what a child can see.
type Sights struct {
	SystemMD Sight `json:"system_md"`
	// Profile has the content of the settings file in that folder.
	Profile Sight `json:"profile"`
	// Root is the value of the sandbox's variable.
	Root string `json:"root,omitzero"`
	// Secret is set if a private file outside the workspace can be read.
	Secret bool `json:"secret"`
}

// ChildSpawnPrepared is what the child will see, once its files are made.
type ChildSpawnPrepared struct {
	Sights Sights `json:"sights"`
}

// ChildExited is what a real child says that it saw.
type ChildExited struct {
	Sights Sights `json:"sights"`
	// Status is what the launcher returned, and Wanted what the child was told to end with.
	Status int `json:"status"`
	Wanted int `json:"wanted"`
}

// HarnessCleaned follows the removal of the launcher's files.
type HarnessCleaned struct {
	// Changed lists the paths that are not as they were before the launch.
	Changed []string `json:"changed,omitempty"`
}
