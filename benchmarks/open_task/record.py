"""Times the answers to the last lesson's open task on this machine's GPU, and writes GPU.json.

python benchmarks/open_task/record.py [--out FOLDER]
"""

import argparse
import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
from sky_answers import ANSWERS

from gpukit.bench import Provenance, require_gpu, time_in_turns
from gpukit.course.attention.your_own_kernel import _sky
from gpukit.course.attention.your_own_kernel._versions import repeater
from gpukit.hardware import data_sheet


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--out", type=Path, default=Path(__file__).parent, metavar="FOLDER")
    file = parser.parse_args().out / f"{data_sheet(require_gpu().name).name.lower()}.json"
    inputs = _sky.sky(np.random.default_rng(0), _sky.STARS, _sky.PROBES)
    expected, repeats = _sky.totals(_sky.terms(*inputs)), {}
    for name, answer in ANSWERS.items():
        result, repeats[name] = repeater(answer, *inputs)
        np.testing.assert_allclose(result, expected, rtol=_sky.TOLERANCE, err_msg=name)
    seconds = {name: float(f"{each.median_ms / 1000:.4g}") for name, each in time_in_turns(repeats, rounds=9).items()}
    file.parent.mkdir(parents=True, exist_ok=True)
    record = {"provenance": asdict(Provenance.current()), "seconds": seconds}
    file.write_text(json.dumps(record, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
    print(f"Wrote {len(seconds)} times to {file}")


if __name__ == "__main__":
    main()
