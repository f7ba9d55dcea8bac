"""What an exercise is, and how an answer to one is judged.

`_capture` runs the learner's Python and yields only JSON. `_judge` runs that data on the engine, and gives each case to
the module for its kind of answer: a kernel, a cuTile kernel, host code or a plain function. `_time_budget` holds a case
to its predicted time. A rule of one exercise lies with its lesson, and comes in through a `Rule`, a `KernelCase`,
a `TileCase`, a `HostCase` or a `CallChecker`.
"""

from gpukit.judge._capture import Captured, Question, capture, pinned_copies, question
from gpukit.judge._dependencies import dependencies_of, explained, verdict_apart_from_others, with_stand_ins
from gpukit.judge._exercise import (
    JUDGING,
    Budget,
    Call,
    CallChecker,
    Case,
    Exercise,
    HostCase,
    KernelCase,
    Output,
    Rule,
    draw_cases,
)
from gpukit.judge._host_calls import CallRecorder, is_download, is_upload, multiplications, simulated_ms
from gpukit.judge._json import decode, encode
from gpukit.judge._judge import SEED, judge, verdict_on
from gpukit.judge._kernel_judge import program_of, trace_case
from gpukit.judge._on_gpu import confirm
from gpukit.judge._tile_judge import TileCase
from gpukit.judge._verdict import FAILURE_NAMES, RIGHT, UNWRITTEN, WORST_FIRST, WRONG, CellMap, Failure, Status, Verdict
