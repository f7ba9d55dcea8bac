"""The page for someone with a kernel of their own does what it says."""

import re

from public_names import DOCS

import gpukit


def test_the_examples_run_and_the_advice_helps(capsys):
    names = {}
    with gpukit.on_engine():
        for example in re.findall(r"```python\n(.*?)```", (DOCS / "own_kernel.md").read_text(), re.DOTALL):
            exec(example, names)
    assert "Predicted" in capsys.readouterr().out
    before, after = (
        gpukit.predict(names[name], (128, 512), (32, 8), names["image"], names["out"]).seconds
        for name in ("brighten", "brighten_by_rows")
    )
    assert before > 2 * after
