"""Writes docs/profile.png: what JupyterLab shows for the first example of docs/own_kernel.md."""

import re
import sys
import tempfile
from pathlib import Path

import nbformat

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests" / "browser"))

from lab_driver import browsing, running_lab  # noqa: E402

example = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "own_kernel.md").read_text(), re.DOTALL)[0]
notebook = nbformat.v4.new_notebook(
    cells=[nbformat.v4.new_code_cell(example)], metadata={"kernelspec": {"name": "python3", "display_name": "Python"}}
)
with tempfile.TemporaryDirectory() as folder:
    nbformat.write(notebook, Path(folder, "profile.ipynb"))
    with running_lab(Path(folder)) as address, browsing(address, width=1080, height=1800) as lab:
        lab.command("application:toggle-left-area")
        lab.open("profile.ipynb")
        lab.run_all()
        lab.notebook.locator(".jp-OutputArea").first.screenshot(path=ROOT / "docs" / "profile.png")
