from other_answers import Mistake

RIGHT = {
    "solve_overlapped": """
        def solve_overlapped(x, out, chunks):
            jobs = [(a, b, cuda.stream()) for a, b in zip(np.array_split(x, chunks), np.array_split(out, chunks))]
            jobs = [(cuda.to_device(a, stream), b, stream) for a, b, stream in jobs]
            for d_a, _, stream in jobs:
                kepler.forall(d_a.size, stream=stream)(d_a, d_a)
            for d_a, b, _ in jobs:
                d_a.copy_to_host(b)
            for *_, stream in jobs:
                stream.synchronize()
            return out
    """,
    "solve_with_events": """
        def solve_with_events(x, out, chunks):
            d_x, size, event = cuda.device_array_like(x), math.ceil(x.size / chunks), cuda.event()
            inward, working, outward = cuda.stream(), cuda.stream(), cuda.stream()
            for start in reversed(range(0, x.size, size)):
                d_part = d_x[start : start + size]
                d_part.copy_to_device(x[start : start + size], stream=inward)
                event.record(inward)
                event.wait(working)
                kepler[blocks_for(d_part), THREADS, working](d_part, d_part)
                event.record(working)
                event.wait(outward)
                d_part.copy_to_host(out[start : start + size], stream=outward)
            outward.synchronize()
            return out
    """,
    "solve_in_buffers": """
        def solve_in_buffers(x, out, chunks):
            size = math.ceil(x.size / chunks)
            slots = [(cuda.stream(), cuda.device_array(size, np.float32)) for _ in range(2)]
            for start in range(0, x.size, size):
                slots.reverse()
                stream, buffer = slots[0]
                stream.synchronize()
                d_part = buffer[: min(size, x.size - start)]
                d_part.copy_to_device(x[start : start + size], stream)
                kepler[blocks_for(d_part), THREADS, stream](d_part, d_part)
                d_part.copy_to_host(out[start : start + size], stream)
            cuda.synchronize()
            return out
    """,
}

DOWNLOAD, END = "d_result.copy_to_host(out[part], stream)", "    cuda.synchronize()\n"

WRONG = {
    "solve_overlapped": [
        Mistake("pageable in", ("x[part], stream", "x[part].copy(), stream"), "wrong-method", "pageable memory"),
        Mistake(
            "pageable out", (DOWNLOAD, "out[part] = d_result.copy_to_host(stream=stream)"), "wrong-method", "pageable"
        ),
        Mistake("waits in the loop", (END, "        stream.synchronize()\n"), "wrong-method", "Wait just once"),
        Mistake(
            "default stream", ("THREADS, stream]", "THREADS]"), "wrong-method", "A launch is in the default stream"
        ),
        Mistake("no wait", (END, ""), "race", "Wait for it first"),
        Mistake("copies in the default stream", ("out[part], stream", "out[part]"), "wrong-method", "A copy is in the"),
        Mistake(
            "neighbours share a stream",
            ("cuda.stream()", "stream if start // size % 2 else cuda.stream()"),
            "wrong-method",
            "Let neighbouring chunks use different streams",
        ),
        Mistake("chunks too large", ("x.size / chunks", "2 * x.size / chunks"), "wrong-method", "one copy moves 4"),
        Mistake("no short chunk", ("0, x.size, size", "0, x.size - size + 1, size"), "wrong-result", "may be short"),
    ],
    "solve_with_events": [
        Mistake("one event", ("solved.wait(outward)", "pass"), "race", "Two streams race"),
        Mistake(
            "the wrong stream waits", ("arrived.wait(working)", "arrived.wait(inward)"), "race", "Two streams race"
        ),
        Mistake("the host waits", (END, "        outward.synchronize()\n"), "wrong-method", "Wait just once"),
        Mistake(
            "waits too much",
            (END, f"        solved.record(outward)\n        solved.wait(inward)\n{END}"),
            "wrong-method",
            "holds back more than it must",
        ),
        Mistake("two streams", ("out[part], outward", "out[part], working"), "wrong-method", "one stream of their own"),
    ],
    "solve_in_buffers": [
        Mistake("one buffer", ("number % 3", "0"), "wrong-method", "in one stream"),
        Mistake("four buffers", ("(3, size)", "(4, size)"), "wrong-method", "room for 16 elements"),
        Mistake("a full last chunk", (":length]", ":]"), "error", "cannot change the shape"),
    ],
}
