"""More model-written answers, which follow the statements and not the solutions."""

from other_answers import Mistake

OVERLAPPED = """
def solve_overlapped(x, out, chunks):
    d_x, d_out = cuda.device_array_like(x), cuda.device_array_like(out)
    size = math.ceil(x.size / chunks)
    streams = [cuda.stream() for _ in range({streams})]
    parts = [slice(start, start + size) for start in range(0, x.size, size)]
    for n, part in enumerate(parts):
        stream = streams[{pick} % len(streams)]
        d_x[part].copy_to_device(x[part], stream)
        kepler[blocks_for(x[part]), THREADS, stream](d_x[part], d_out[part])
        {inside}
    {after}
    return out
"""
BACK = {
    "streams": 2,
    "pick": "n",
    "inside": "d_out[part].copy_to_host(out[part], stream)",
    "after": "cuda.synchronize()",
}
LATER = """for stream, part in zip(streams, parts):
        d_out[part].copy_to_host(out[part]{})
    cuda.synchronize()"""
EVENTS = """
def solve_with_events(x, out, chunks):
    d_x, d_out = cuda.device_array_like(x), cuda.device_array_like(out)
    size = math.ceil(x.size / chunks)
    inward, working, outward = cuda.stream(), cuda.stream(), cuda.stream()
    parts = [(slice(start, start + size), cuda.event(), cuda.event()) for start in range(0, x.size, size)]
    for part, arrived, _ in parts:
        {early}
        d_x[part].copy_to_device(x[part], inward)
        {late}
    for part, arrived, solved in parts:
        {wait}
        kepler[blocks_for(x[part]), THREADS, working](d_x[part], d_out[part])
        solved.record(working)
    for part, _, solved in parts:
        {second_wait}
        d_out[part].copy_to_host(out[part], outward)
    outward.synchronize()
    return out
"""
BY_KIND = {"early": "", "late": "arrived.record(inward)", "wait": "arrived.wait(working)"}
BY_KIND["second_wait"] = "solved.wait(outward)"
BUFFERS = """
def solve_in_buffers(x, out, chunks):
    size = math.ceil(x.size / chunks)
    inward, rest = cuda.stream(), [cuda.stream() for _ in range(3)]
    pool, freed = cuda.device_array({room} * size, np.float32), [cuda.event() for _ in range({room})]
    for n, start in enumerate(range(0, x.size, size)):
        part, turn, stream, arrived = x[start : start + size], n % {room}, rest[n % 3], cuda.event()
        d_part = {buffer}
        {wait}
        d_part.copy_to_device(part, inward)
        arrived.record(inward)
        arrived.wait(stream)
        kepler[blocks_for(part), THREADS, stream](d_part, d_part)
        d_part.copy_to_host(out[start : start + size], stream)
        freed[turn].record(stream)
    cuda.synchronize()
    return out
"""
POOL = {"room": 6, "buffer": "pool[turn * size :][: part.size]", "wait": "freed[turn].wait(inward)"}

RIGHT = {
    "solve_overlapped": [
        OVERLAPPED.format(**BACK),
        OVERLAPPED.format(**BACK | {"streams": "chunks", "inside": "", "after": LATER.format(", stream")}),
    ],
    "solve_with_events": [EVENTS.format(**BY_KIND), EVENTS.format(**BY_KIND | {"second_wait": "solved.synchronize()"})],
    "solve_in_buffers": [BUFFERS.format(**POOL), BUFFERS.format(**POOL | {"room": 3})],
}

WRONG = {
    "solve_overlapped": [
        Mistake(
            "copies back in the default stream",
            OVERLAPPED.format(**BACK | {"streams": "chunks", "inside": "", "after": LATER.format("")}),
            "wrong-method",
            "A copy is in the default stream",
        ),
        Mistake(
            "neighbours share a stream",
            OVERLAPPED.format(**BACK | {"pick": "2 * n // chunks"}),
            "wrong-method",
            "Let neighbouring chunks use different streams",
        ),
    ],
    "solve_with_events": [
        Mistake(
            "recorded early", EVENTS.format(**BY_KIND | {"early": BY_KIND["late"], "late": ""}), "race", "streams race"
        ),
        Mistake(
            "waits for every copy",
            EVENTS.format(**BY_KIND | {"wait": "parts[-1][1].wait(working)"}),
            "wrong-method",
            "holds back more than it must",
        ),
    ],
    "solve_in_buffers": [
        Mistake("refilled early", BUFFERS.format(**POOL | {"wait": ""}), "race", "Two streams race"),
        Mistake(
            "allocates in the loop",
            BUFFERS.format(**POOL | {"room": 1, "buffer": "cuda.device_array_like(part)", "wait": ""}),
            "wrong-method",
            "Make the buffers before the loop",
        ),
    ],
}
