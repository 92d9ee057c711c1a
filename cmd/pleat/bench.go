package main

import "github.com/alecthomas/kong"

func init() {
	commands = append(commands, kong.DynamicCommand("bench", "Measure pleat.", "", &benchCmd{}))
}

type benchCmd struct {
	Compare  benchCompareCmd  `cmd:"" help:"Compare pleat with other policies on recorded conversations."`
	Resident benchResidentCmd `cmd:"" help:"Time round trips to a resident pleat over real pipes."`
}
