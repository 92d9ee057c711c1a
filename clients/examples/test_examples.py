"""Runs each example against the strict fake provider, and reads what its model was sent."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
EXAMPLES = sorted(
    path.name for path in [*HERE.glob("*.py"), *HERE.glob("*.js")] if path.stem not in ("inspection", "test_examples")
)
FACT = "vermilion"


@pytest.mark.parametrize("example", EXAMPLES)
def test_a_folded_fact_comes_back(example: str, tmp_path: Path) -> None:
    program, capture = os.environ["PLEAT_PROGRAM"], tmp_path / "requests.jsonl"
    environment = {
        "HOME": str(tmp_path),
        "PATH": os.environ["PATH"],
        "PLEAT_PROGRAM": program,
        "PYTHONPATH": str(HERE.parent / "python"),
        "ANTHROPIC_API_KEY": "dummy",
        "OPENAI_API_KEY": "dummy",
        "LANGSMITH_TRACING": "false",
    }
    serve = [program, "sim", "serve", "--window=12000", "--reply=Noted.", f"--capture={capture}"]
    with subprocess.Popen(serve, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as fake:
        assert fake.stdout and fake.stderr
        try:
            runner = sys.executable if example.endswith(".py") else "node"
            command = [runner, str(HERE / example), fake.stdout.readline().strip(), "some-model"]
            run = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
        finally:
            fake.terminate()
        verdicts = fake.stderr.read().splitlines()

    assert (run.stdout, run.returncode) == ("Noted.\n", 0), run.stderr
    assert verdicts and all(", accepted, " in verdict for verdict in verdicts), verdicts
    body = json.loads(capture.read_text().splitlines()[-1])["body"]
    if "input" in body:
        assert body["store"] is False
    sent = json.dumps(body.get("messages") or body["input"])
    before, _, recalled = sent.partition("<pleat-recalled>")
    assert FACT not in before, "the fact was never folded away"
    assert FACT in recalled, "the fact did not come back"
    assert ('"name": "pleat_search"' in sent) == ("tools" in body), "only a request without tools gets a passage"
