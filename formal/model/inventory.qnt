/// Puts the witnesses into a trace, for the Go replay to read.
module inventory {
  import witnesses.* from "./witnesses"

  var cues: str -> List[Cue]
  var scripts: List[Script]

  run witnessesTest = all { cues' = CUES, scripts' = SCRIPTS }
}
