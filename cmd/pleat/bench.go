package main

type benchCmd struct {
	Compare  benchCompareCmd  `cmd:"" help:"Compare pleat with other policies on recorded conversations."`
	Resident benchResidentCmd `cmd:"" help:"Time round trips to a resident pleat over real pipes."`
}
