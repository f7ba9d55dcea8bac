"""What `gpukit run` says of a program, for a notebook that has no terminal beside it."""

import os
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

from gpukit.draw._display import display_html
from gpukit.draw._text import listing
from gpukit.errors import GpukitError

_PATIENCE_SECONDS = 180  # The engine's first use compiles it.
_WIDTH = 100


def gpukit_run(program: str) -> None:
    """Saves this text as `program.py` in a temporary folder, and shows what `gpukit run program.py` prints."""
    if not isinstance(program, str) or (program.endswith(".py") and "\n" not in program):
        raise GpukitError("Give the program's text, in a string. For a file, type `gpukit run FILE` in a terminal.")
    paths = os.pathsep.join(str(Path(each).absolute()) for each in sys.path)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "program.py").write_text(textwrap.dedent(program).lstrip("\n"), encoding="utf-8")
        try:
            done = subprocess.run(
                [sys.executable, "-m", "gpukit", "run", "program.py"],
                cwd=folder,
                env=os.environ | {"PYTHONPATH": paths, "PYTHONIOENCODING": "utf-8"},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                timeout=_PATIENCE_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise GpukitError(f"The program was stopped after {_PATIENCE_SECONDS} seconds.") from None
    said = done.stdout.decode(errors="replace").splitlines()
    lines = [
        line if "  " in line else textwrap.fill(line, _WIDTH) for line in said
    ]  # Tables and source stay as they are.
    text = "\n".join(["$ gpukit run program.py", *lines, "", f"It exits with {done.returncode}."])
    display_html(listing(text), text)
