"""What the figures of this stage share: a learner's matrix product beside some of the ladder's rungs, and cuBLAS."""

from collections.abc import Sequence
from typing import Any

from gpukit.bench import LADDER_RECORDING
from gpukit.course._ladder import MIXED_RATIO, Tiling, bars_of, ladder_chart
from gpukit.course._times import gpu_lacks, require_right
from gpukit.draw import Picture, display_picture, kernel_name
from gpukit.errors import GpukitError
from gpukit.prediction import Prediction

SIZE = 2048  # of the products that are timed


def show_beside_cublas(
    rungs: Sequence[str], kernel: Any, exercises: Sequence[str], tiling: Tiling, best_reaches: str
) -> None:
    """The learner's kernel gets a bar only if it gives the results of one of the exercises."""
    own, prediction, no_bar = "" if kernel is None else f"your {kernel_name(kernel)}", None, ""
    if own:
        try:
            require_right(kernel, *exercises)
            prediction = tiling.predict(kernel, SIZE)
        except GpukitError as error:
            no_bar = f" {error}"
    _, grid, block, *_ = tiling.launch(kernel, SIZE)
    contenders = {own: lambda a, b, c: kernel[grid, block](a, b, c)} if prediction else {}
    if prediction and (why := gpu_lacks(kernel)):
        results = LADDER_RECORDING.load()
    else:
        results, why = LADDER_RECORDING.measure_or_load(rungs, [SIZE], contenders=contenders)

    predicted: dict[str, tuple[str, Prediction]] = {}
    # A GPU checks the whole product, and `why` names a kernel that it found wrong.
    if prediction and not results.measured_here and own not in why:
        predicted[own] = "FP32", prediction
    bars = bars_of(results, SIZE, predicted)
    best = max(results.share_of_cublas(name, SIZE) for name in rungs if name in bars)
    caption = f"{best_reaches} {best:.0%} of cuBLAS's speed."
    if own in bars:
        share = bars["cuBLAS FP32"].seconds / bars[own].seconds
        caption += f" Yours {'is predicted to reach' if predicted else 'reaches'} {share:.0%}."
    if prediction and predicted:
        caption += f" Its limit is {prediction.limiter}.{MIXED_RATIO}"
    caption += no_bar + why
    caption += "".join(f" Left out: {name}, which {need}." for name, need in results.skipped.items() if name in rungs)
    shown = [bars[name] for name in (*rungs, own, "cuBLAS FP32") if name in bars]
    display_picture(Picture(ladder_chart("Matrix product", results.source, SIZE, shown), caption))
