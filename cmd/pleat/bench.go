package main

type benchCmd struct {
	Compare  benchCompareCmd  `cmd:"" help:"Compare pleat with other policies on recorded conversations."`
	Resident benchResidentCmd `cmd:"" help:"Time round trips to a resident pleat over real pipes."`
}

func (*benchCmd) Help() string {
	return `Examples:

  pleat bench compare session.jsonl --budget 16000
  pleat bench resident --out run-1`
}
