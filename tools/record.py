"""Writes the recordings that gpukit shows to learners who have no GPU, or no compiler.

python tools/record.py [--out FOLDER] [NAME ...]

Times are recorded on an H100. The PTX lesson's `listings` need only the gpu extra, and `solution_fingerprints` nothing.
"""

import argparse
import multiprocessing
import sys
import time
from dataclasses import replace
from pathlib import Path

from gpukit import backend, bench, prediction
from gpukit.course import lesson_modules
from gpukit.grading.similarity import FINGERPRINTS

ROOT = Path(__file__).resolve().parents[1]


def recordings():
    """Each `Recording` of the kit and of the lessons' experiments, with its lesson, by the name of its file."""
    return {
        value.path.stem.removesuffix("_h100"): (value, lesson)
        for lesson, module in [(None, bench), (None, prediction), *lesson_modules("experiment").items()]
        for value in vars(module).values()
        if isinstance(value, bench.Recording)
        and value.path.is_relative_to(Path(module.__file__).parent)  # A lesson may import another's.
    } | {FINGERPRINTS.path.stem: (FINGERPRINTS, None)}


def write(name, folder):
    recording, lesson = recordings()[name]
    kernels = []
    if recording.kernels:
        sys.path.insert(0, str(ROOT / "tests"))
        from lesson_code import run_lesson

        names = run_lesson(lesson, drawing=False)
        kernels = [names[kernel] for kernel in recording.kernels]
    found = recording.measure(*kernels)
    if isinstance(found, bench.Results | bench.AttentionResults) and found.skipped:
        sys.exit(f"A recording must be whole, and these did not run: {found.skipped}")
    if folder:
        package = Path(bench.__file__).parents[1]
        recording = replace(recording, path=folder / recording.path.relative_to(package.parent))
        recording.path.parent.mkdir(parents=True, exist_ok=True)
    recording.save(found)
    print(f"{name}: wrote {recording.path}", flush=True)


def record(names, folder):
    """Returns the names of those that failed. Their files stay as they were.

    Each has a process of its own: a bad access spoils a GPU's context, and a process has only one first call to cuBLAS.
    """
    failed = []
    for name in names:
        began = time.perf_counter()
        process = multiprocessing.get_context("spawn").Process(target=write, args=(name, folder), name=name)
        process.start()
        process.join()
        outcome = f"failed with exit code {process.exitcode}" if process.exitcode else "done"
        print(f"{name}: {outcome}, after {time.perf_counter() - began:.0f} s", flush=True)
        if process.exitcode:
            failed.append(name)
    return failed


def main():
    known = recordings()
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"by default, all of: {', '.join(known)}")
    parser.add_argument(
        "--out", type=Path, metavar="FOLDER", help="write under FOLDER/gpukit/, and leave the package as it is"
    )
    options = parser.parse_args()
    names = options.names or list(known)
    if unknown := [name for name in names if name not in known]:
        parser.error(f"there is no recording {unknown[0]!r}; choose from {', '.join(known)}")
    if any(known[name][0].needs_gpu for name in names) and ((gpu := backend.gpu()) is None or "H100" not in gpu.name):
        parser.error(f"the recorded times are an H100's, and {gpu.name if gpu else 'no GPU'} is in use")
    if failed := record(names, options.out):
        sys.exit(f"Not recorded: {', '.join(failed)}")


if __name__ == "__main__":
    main()
