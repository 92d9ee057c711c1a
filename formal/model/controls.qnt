/// Controls of the witness monitor: it must award what was earned, and nothing
/// else. faults.go pairs each with a mutant of the monitor that it catches.
///
/// None uses `assert`, so a control that is false differs from one that crashed.
module controls {
  import witnesses.* from "./witnesses"
  import monitor.* from "./monitor"

  pure def chosen(expected: Expect[a], otherwise: a): a =
    match expected {
      | Any => otherwise
      | Exactly(wanted) => wanted
    }

  /// A history that follows a script, and gives `filler` wherever it allows any result.
  pure def acted(script: Script, filler: str): List[Step] =
    script.lines.foldl([], (steps, line) => steps.append({
      view: script.view, input: line.input, result: line.result.chosen(filler), value: line.value.chosen(0),
    }))

  pure def everyScript(ok: (Script, List[Step]) => bool): bool =
    SCRIPTS.foldl(true, (good, script) => good and ok(script, script.acted("none")))

  pure def earns(history: List[Step], label: str): bool = reached(history).labels.contains(label)

  pure def aside(view: str): Step = { view: view, input: on("tick", 1, 9), result: "none", value: 0 }

  pure val FIRST = SCRIPTS[0]
  pure val PLAYED = FIRST.acted("none")
  pure val MEMO_HIT: Step = { view: "layers", input: on("lookup", 0, 0), result: "memo", value: 0 }

  // Positive.

  run scriptEarnsItsLabelTest = everyScript((script, steps) => steps.earns(script.label))

  run anyAllowsEverythingTest = FIRST.acted("anything at all").earns(FIRST.label)

  run completedScriptStaysTest =
    val m = reached(PLAYED.append(aside(FIRST.view)))
    m.labels.contains(FIRST.label) and m.cursors[0] == FIRST.lines.length()

  run cueEarnsAfterDepartureTest = [aside("layers"), MEMO_HIT, aside("layers")].earns("memo hit")

  run recordingIsReachedTest =
    startRecording(FIRST.view)
      .then(PLAYED.length().reps(k => record(PLAYED[k])))
      .then(all { monitor == reached(PLAYED), record(last) })

  // Negative.

  run departedScriptEarnsNothingTest =
    everyScript((script, steps) => not([aside(script.view)].concat(steps).earns(script.label)))

  run otherViewEarnsNothingTest = everyScript((script, _) =>
    not({ ...script, view: if (script.view == "layers") "effects" else "layers" }.acted("none").earns(script.label)))

  run unfinishedScriptEarnsNothingTest =
    everyScript((script, steps) => not(steps.slice(0, steps.length() - 1).earns(script.label)))

  run wrongOrderEarnsNothingTest = not(PLAYED.replaceAt(0, PLAYED[1]).replaceAt(1, PLAYED[0]).earns(FIRST.label))

  run wrongResultEarnsNothingTest = not(PLAYED.replaceAt(3, { ...PLAYED[3], result: "watching" }).earns(FIRST.label))

  run wrongValueEarnsNothingTest = not(PLAYED.replaceAt(3, { ...PLAYED[3], value: 1 }).earns(FIRST.label))

  run wrongCueEarnsNothingTest = not([{ ...MEMO_HIT, result: "store" }].earns("memo hit"))
}
