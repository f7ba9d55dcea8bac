from other_answers import Mistake

RIGHT = {
    # Three threads share the work.
    "tma_copy": """
        @cuda.jit
        def tma_copy(source, target):
            tile = cuda.shared.array(1024, np.float16, alignment=128)
            full = cuda.shared.array(1, np.uint64)
            top, left = cuda.blockIdx.y * ROWS, cuda.blockIdx.x * COLS
            if cuda.laneid == 5:
                hopper.mbarrier_init(full, 0, 1)
            cuda.syncwarp()
            if cuda.laneid == 31:
                hopper.tensor_map_acquire(source)
                hopper.tma_load(tile, 0, source, top, left, full, 0)
                hopper.mbarrier_expect(full, 0, BOX_BYTES)
            hopper.mbarrier_wait(full, 0, 0)
            if cuda.laneid == 1:
                hopper.tensor_map_acquire(target)
                hopper.tma_store(target, top, left, tile, 0)
            hopper.tma_store_wait(0)
    """,
    # Into a second tile, a quarter of a row each, with one thread waiting for all.
    "tma_double": """
        @cuda.jit
        def tma_double(source, target):
            tiles = cuda.shared.array((2, ROWS, COLS), np.float16, alignment=1024)
            full = cuda.shared.array(1, np.uint64)
            top, left = cuda.blockIdx.y * ROWS, cuda.blockIdx.x * COLS
            t = cuda.threadIdx.x
            hopper.tensor_map_acquire(source)
            hopper.tensor_map_acquire(target)
            if t == 0:
                hopper.mbarrier_init(full, 0, 1)
                hopper.mbarrier_expect(full, 0, BOX_BYTES)
                hopper.tma_load(tiles, (0, 0, 0), source, top, left, full, 0)
                hopper.mbarrier_wait(full, 0, 0)
            cuda.syncthreads()
            for col in range(t % 4, COLS, 4):
                tiles[1, t // 4, col] = 2 * np.float32(tiles[0, t // 4, col])
            hopper.fence_async()
            cuda.syncthreads()
            if t == 63:
                hopper.tma_store(target, top, left, tiles, (1, 0, 0))
                hopper.tma_store_wait(0)
    """,
    # One lane arrives for its warp, and the parity is a variable that flips.
    "column_sums": """
        @cuda.jit
        def column_sums(source, steps, out):
            tiles = cuda.shared.array((STAGES, ROWS, COLS), np.float16, alignment=1024)
            full = cuda.shared.array(STAGES, np.uint64)
            empty = cuda.shared.array(STAGES, np.uint64)
            t, left = cuda.threadIdx.x, cuda.blockIdx.x * COLS
            if t == 0:
                for stage in range(STAGES):
                    hopper.mbarrier_init(full, stage, 1)
                    hopper.mbarrier_init(empty, stage, 2)
            cuda.syncthreads()
            total, stage, parity = np.float32(0), 0, 0
            if t == 64:
                produce(source, steps, left, tiles, full, empty)
            for _ in range(steps if t < 64 else 0):
                hopper.mbarrier_wait(full, stage, parity)
                for row in range(ROWS - 1, -1, -1):
                    total += np.float32(tiles[stage, row, t])
                cuda.syncwarp()
                if cuda.laneid == 0:
                    hopper.mbarrier_arrive(empty, stage, 0)
                stage += 1
                if stage == STAGES:
                    stage, parity = 0, parity ^ 1
            cuda.syncthreads()
            if t < min(COLS, len(out) - left):
                out[left + t] = total
    """,
    # Four stages, a `full` for each box, and no wait on the first lap.
    "column_dots": """
        @cuda.jit
        def column_dots(a, b, steps, out):
            full = cuda.shared.array((2, 4), np.uint64)
            empty = cuda.shared.array(4, np.uint64)
            t, left = cuda.threadIdx.x, cuda.blockIdx.x * COLS
            tiles = cuda.shared.array((4, 2, ROWS, COLS), np.float16, alignment=1024)
            if t < 4:
                hopper.mbarrier_init(full, (0, t), 1)
                hopper.mbarrier_init(full, (1, t), 1)
                hopper.mbarrier_init(empty, t, 64)
            hopper.tensor_map_acquire(a)
            hopper.tensor_map_acquire(b)
            cuda.syncthreads()
            total = np.float32(0)
            for step in range(steps):
                s = step % 4
                if t == 64:
                    if step >= 4:
                        hopper.mbarrier_wait(empty, s, (step // 4 - 1) & 1)
                    hopper.mbarrier_expect(full, (1, s), BOX_BYTES)
                    hopper.tma_load(tiles, (s, 1, 0, 0), b, step * ROWS, left, full, (1, s))
                    hopper.mbarrier_expect(full, (0, s), BOX_BYTES)
                    hopper.tma_load(tiles, (s, 0, 0, 0), a, step * ROWS, left, full, (0, s))
                elif t < 64:
                    hopper.mbarrier_wait(full, (0, s), step // 4 & 1)
                    hopper.mbarrier_wait(full, (1, s), step // 4 & 1)
                    for row in range(ROWS):
                        total += np.float32(tiles[s, 0, row, t]) * np.float32(tiles[s, 1, row, t])
                    hopper.mbarrier_arrive(empty, s, 0)
            if t < 64 and left + t < out.size:
                out[left + t] = total
    """,
}


def in_step(producer=64, after_step="pass", stages=4, columns="t, t + 1"):
    """Every thread goes through one loop."""
    return f"""
        @cuda.jit
        def column_sums(source, steps, out):
            tiles = cuda.shared.array(({stages}, ROWS, COLS), np.float16, alignment=1024)
            full = cuda.shared.array({stages}, np.uint64)
            empty = cuda.shared.array({stages}, np.uint64)
            t, left = cuda.threadIdx.x, cuda.blockIdx.x * COLS
            if t < {stages}:
                hopper.mbarrier_init(full, t, 1)
                hopper.mbarrier_init(empty, t, 64)
            hopper.tensor_map_acquire(source)
            cuda.syncthreads()
            for step in range(steps):
                lap, s = divmod(step, {stages})
                if t == {producer}:
                    hopper.mbarrier_wait(empty, s, 1 - lap % 2)
                    hopper.mbarrier_expect(full, s, BOX_BYTES)
                    hopper.tma_load(tiles, (s, 0, 0), source, step * ROWS, left, full, s)
                if t < 64:
                    hopper.mbarrier_wait(full, s, lap % 2)
                    for col in range({columns}):
                        if left + col < out.size:
                            total = out[left + col] if step else np.float32(0)
                            for row in range(ROWS):
                                total += np.float32(tiles[s, row, col])
                            out[left + col] = total
                    hopper.mbarrier_arrive(empty, s, 0)
                {after_step}
    """


WAIT = "hopper.mbarrier_wait(full, 0, 0)"
RELEASE = "hopper.mbarrier_arrive(empty, stage, 0)"
FENCE = "hopper.fence_async()"
FULL = "hopper.mbarrier_wait(full, stage, lap % 2)"
LOAD_B = "hopper.tma_load(b_tiles, (stage, 0, 0), b, step * ROWS, left, full, stage)"
NEXT = "\n            "
ADD = f"for row in range(ROWS):{NEXT}    total += np.float32(tiles[stage, row, t])"
KEEP = f"kept = cuda.local.array(ROWS, np.float32){NEXT}for row in range(ROWS): kept[row] = tiles[stage, row, t]"

WRONG = {
    "tma_copy": [
        Mistake("no wait for the load", (WAIT, "pass"), "race", "before it has landed"),
        Mistake("no wait for the store", ("hopper.tma_store_wait(0)", "pass"), "race", "tma_store_wait(0)"),
        Mistake("counts entries", ("0, BOX_BYTES", "0, ROWS * COLS"), "hang", "bytes"),
        Mistake("no acquire", ("hopper.tensor_map_acquire(target)", "pass"), "race", "tensor_map_acquire(target)"),
        Mistake("always the first box", ("source, top, left", "source, 0, 0"), "wrong-result", "the first box"),
        Mistake(
            "only one block stores", ("hopper.tma_store(", "if top == 0: hopper.tma_store("), "unwritten", "covers"
        ),
        Mistake(
            "loads twice",
            (
                WAIT,
                f"{WAIT}; hopper.mbarrier_expect(full, 0, BOX_BYTES); "
                "hopper.tma_load(tile, (0, 0), source, top, left, full, 0); hopper.mbarrier_wait(full, 0, 1)",
            ),
            "over-budget",
            "each box once",
        ),
        Mistake(
            "no TMA",
            """
            @cuda.jit
            def tma_copy(source, target):
                for row in range(cuda.blockIdx.y * ROWS, min(cuda.blockIdx.y * ROWS + ROWS, len(source[0]))):
                    left = cuda.blockIdx.x * COLS
                    for col in range(left + cuda.laneid, min(left + COLS, source[0].shape[1]), 32):
                        target[0][row, col] = source[0][row, col]
            """,
            "wrong-method",
            "a tensor map is no array",
        ),
    ],
    "tma_double": [
        Mistake("no fence", ("hopper.fence_async()", "pass"), "race", "fence_async()"),
        Mistake(
            "only one writer fences",
            ("hopper.fence_async()", "if t == 0: hopper.fence_async()"),
            "race",
            "before the barrier",
        ),
        Mistake("no barrier", ("fence_async()\n    cuda.syncthreads()", "fence_async()"), "race", "barrier"),
        Mistake(
            "every thread stores", ("()\n    if t == 0:", "()\n    if True:"), "race", "Let one thread store a box"
        ),
        Mistake("not doubled", ("2 * np", "np"), "wrong-result", "Double it first"),
        Mistake(
            "one thread doubles",
            ("tile[row, t] = 2 * np.float32(tile[row, t])", "for col in range(0 if t else COLS): tile[row, col] *= 2"),
            "wrong-method",
            "more than its share",
        ),
    ],
    "column_sums": [
        Mistake("the parity never flips", ("stage, lap % 2", "stage, 0"), "hang", "must flip"),
        Mistake(
            "the parity is flipped",
            ("stage, lap % 2", "stage, 1 - lap % 2"),
            "hang",
            "waits on `full[0]` (stage 0), and passes",
        ),
        Mistake("counts warps", ("empty, t, COLS", "empty, t, 2"), "hang", "Count the threads"),
        Mistake("counts the producer's warp", ("empty, t, COLS", "empty, t, 96"), "hang", "64 of its 96"),
        Mistake("no release", (RELEASE, "pass"), "hang", "Nothing has arrived"),
        Mistake(
            "releases before it reads", (ADD + NEXT + FENCE + NEXT + RELEASE, RELEASE + NEXT + ADD), "race", "refills"
        ),
        Mistake(
            "adds after a release with no fence",
            (ADD + NEXT + FENCE + NEXT + RELEASE, NEXT.join((KEEP, RELEASE, "total += kept.sum()"))),
            "race",
            "`fence_async()` after its reads",
        ),
        Mistake("no guard", ("if left + t < out.size", "if True"), "out-of-bounds", "ragged"),
        Mistake("adds in FP16", ("total += np", "total = np.float32(np.float16(total)) + np"), "wrong-result", "out["),
        Mistake("a stage for each box", in_step(stages=12), "wrong-method", "is no ring"),
        Mistake("one thread adds", in_step(columns="0, 0 if t else 64"), "wrong-method", "consumers do nothing"),
        Mistake("the producer consumes", in_step(producer=0), "wrong-method", "both loads and consumes"),
        Mistake(
            "a barrier at each step", in_step(after_step="cuda.syncthreads()"), "wrong-method", "whole block stops"
        ),
    ],
    "column_dots": [
        Mistake("expects one box", ("2 * BOX_BYTES", "BOX_BYTES"), "hang", "all the stage's boxes"),
        Mistake("the producer's parity", ("1 - lap % 2", "lap % 2"), "hang", "takes parity 1"),
        Mistake("no wait for an empty stage", ("hopper.mbarrier_wait(empty", "(empty"), "race", "refills the stage"),
        Mistake("always the first box", ("step * ROWS", "0"), "wrong-result", "step * ROWS"),
        Mistake(
            "multiplies in FP16",
            ("t]) * np.float32(b_tiles", "t] * b_tiles"),
            "wrong-result",
            "rounded to FP16",
        ),
        Mistake("one stage", ("divmod(step, STAGES)", "step, 0"), "wrong-method", "only 1 of its stages"),
        Mistake("two of three stages", ("divmod(step, STAGES)", "divmod(step, 2)"), "wrong-method", "only 2 of"),
        Mistake("waits for its data", (LOAD_B, LOAD_B + NEXT + FULL), "wrong-method", "could be loading"),
        Mistake(
            "waits for each release at once",
            (LOAD_B, f"{LOAD_B}{NEXT}hopper.mbarrier_wait(empty, stage, lap % 2)"),
            "wrong-method",
            "could be loading",
        ),
    ],
}
