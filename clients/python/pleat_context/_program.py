import os
from importlib import metadata
from pathlib import Path

_NAME = "pleat.exe" if os.name == "nt" else "pleat"


def find_program() -> str:
    """Return $PLEAT_PROGRAM, or the program that came in the wheel, or else a name to look up on the path."""
    if chosen := os.environ.get("PLEAT_PROGRAM"):
        return chosen
    try:
        files = metadata.files("pleat-context") or []
    except metadata.PackageNotFoundError:
        return _NAME
    candidates = [Path(file.locate()) for file in files if file.name == _NAME]
    # pip install --target moves the program after recording where it is.
    candidates.append(Path(__file__).parent.parent / "bin" / _NAME)
    return next((str(path) for path in candidates if path.is_file()), _NAME)
