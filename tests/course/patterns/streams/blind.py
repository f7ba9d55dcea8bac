"""Model-written answers, from the statements alone."""

from other_answers import Mistake

RIGHT = {
    "solve_overlapped": [
        """
        def solve_overlapped(x, out, chunks):
            d_x, d_out = cuda.device_array_like(x), cuda.device_array_like(out)
            size = math.ceil(x.size / chunks)
            for start in range(0, x.size, size):
                stream = cuda.stream()
                part = slice(start, start + size)
                d_x[part].copy_to_device(x[part], stream)
                kepler[blocks_for(x[part]), THREADS, stream](d_x[part], d_out[part])
                d_out[part].copy_to_host(out[part], stream)
            cuda.synchronize()
            return out
        """,
        """
        def solve_overlapped(x, out, chunks):
            size = math.ceil(x.size / chunks)
            streams = [cuda.stream(), cuda.stream()]
            for n, start in enumerate(range(0, len(x), size)):
                stream = streams[n % 2]
                d_part = cuda.to_device(x[start : start + size], stream=stream)
                d_result = cuda.device_array_like(d_part, stream=stream)
                kepler[blocks_for(d_part), THREADS, stream](d_part, d_result)
                d_result.copy_to_host(out[start : start + size], stream=stream)
            for stream in streams:
                stream.synchronize()
            return out
        """,
    ],
    "solve_with_events": [
        """
        def solve_with_events(x, out, chunks):
            d_x, d_out = cuda.device_array_like(x), cuda.device_array_like(out)
            size = math.ceil(x.size / chunks)
            inward, working, outward = cuda.stream(), cuda.stream(), cuda.stream()
            for start in range(0, x.size, size):
                part = slice(start, start + size)
                arrived, done = cuda.event(timing=False), cuda.event(timing=False)
                d_x[part].copy_to_device(x[part], inward)
                arrived.record(inward)
                arrived.wait(working)
                kepler[blocks_for(x[part]), THREADS, working](d_x[part], d_out[part])
                done.record(working)
                done.wait(outward)
                d_out[part].copy_to_host(out[part], outward)
            cuda.synchronize()
            return out
        """,
        """
        def solve_with_events(x, out, chunks):
            d_x, d_out = cuda.device_array_like(x), cuda.device_array_like(out)
            size = math.ceil(x.size / chunks)
            inward, working, outward = cuda.stream(), cuda.stream(), cuda.stream()
            parts = [(slice(start, start + size), cuda.event()) for start in range(0, x.size, size)]
            for part, event in parts:
                cuda.to_device(x[part], stream=inward, to=d_x[part])
                event.record(stream=inward)
            for part, event in parts:
                event.wait(stream=working)
                kepler[blocks_for(x[part]), THREADS, working](d_x[part], d_out[part])
                event.record(stream=working)
            for part, event in parts:
                event.wait(stream=outward)
                d_out[part].copy_to_host(out[part], stream=outward)
            outward.synchronize()
            return out
        """,
    ],
    "solve_in_buffers": [
        """
        def solve_in_buffers(x, out, chunks):
            size = math.ceil(x.size / chunks)
            lanes = [
                (cuda.stream(), cuda.device_array(size, np.float32), cuda.device_array(size, np.float32))
                for _ in range(3)
            ]
            for k, start in enumerate(range(0, x.size, size)):
                stream, d_x, d_out = lanes[k % 3]
                n = min(size, x.size - start)
                d_x[:n].copy_to_device(x[start : start + n], stream)
                kepler[blocks_for(d_x), THREADS, stream](d_x[:n], d_out[:n])
                d_out[:n].copy_to_host(out[start : start + n], stream)
            cuda.synchronize()
            return out
        """,
        """
        def solve_in_buffers(x, out, chunks):
            size = math.ceil(x.size / chunks)
            room = cuda.device_array((6, size), x.dtype)
            streams = [cuda.stream() for _ in range(6)]
            for k, start in enumerate(range(0, x.size, size)):
                part, stream = slice(start, start + size), streams[k % 6]
                row = room[k % 6, : len(x[part])]
                row.copy_to_device(x[part], stream=stream)
                kepler[blocks_for(row), THREADS, stream](row, row)
                row.copy_to_host(out[part], stream=stream)
            cuda.synchronize()
            return out
        """,
    ],
}

WRONG = {
    "solve_overlapped": [
        Mistake(
            "waits only for the last stream",
            """
            def solve_overlapped(x, out, chunks):
                d_x, d_out = cuda.device_array_like(x), cuda.device_array_like(out)
                size = math.ceil(x.size / chunks)
                for start in range(0, x.size, size):
                    stream = cuda.stream()
                    part = slice(start, start + size)
                    d_x[part].copy_to_device(x[part], stream)
                    kepler[blocks_for(x[part]), THREADS, stream](d_x[part], d_out[part])
                    d_out[part].copy_to_host(out[part], stream)
                stream.synchronize()
                return out
            """,
            "race",
            "on each stream",
        ),
        Mistake(
            "one stream many times in a list",
            """
            def solve_overlapped(x, out, chunks):
                d_x, d_out = cuda.device_array_like(x), cuda.device_array_like(out)
                size = math.ceil(x.size / chunks)
                for start, stream in zip(range(0, x.size, size), [cuda.stream()] * chunks):
                    part = slice(start, start + size)
                    d_x[part].copy_to_device(x[part], stream)
                    kepler[blocks_for(x[part]), THREADS, stream](d_x[part], d_out[part])
                    d_out[part].copy_to_host(out[part], stream)
                cuda.synchronize()
                return out
            """,
            "wrong-method",
            "in one stream",
        ),
    ],
    "solve_with_events": [
        Mistake(
            "the copy out waits for the copy in",
            """
            def solve_with_events(x, out, chunks):
                d_x, d_out = cuda.device_array_like(x), cuda.device_array_like(out)
                size = math.ceil(x.size / chunks)
                inward, working, outward = cuda.stream(), cuda.stream(), cuda.stream()
                for start in range(0, x.size, size):
                    part = slice(start, start + size)
                    arrived = cuda.event(timing=False)
                    d_x[part].copy_to_device(x[part], inward)
                    arrived.record(inward)
                    arrived.wait(working)
                    kepler[blocks_for(x[part]), THREADS, working](d_x[part], d_out[part])
                    arrived.wait(outward)
                    d_out[part].copy_to_host(out[part], outward)
                cuda.synchronize()
                return out
            """,
            "race",
            "Two streams race",
        ),
        Mistake(
            "the host waits for the events",
            """
            def solve_with_events(x, out, chunks):
                d_x, d_out = cuda.device_array_like(x), cuda.device_array_like(out)
                size = math.ceil(x.size / chunks)
                inward, working, outward = cuda.stream(), cuda.stream(), cuda.stream()
                event = cuda.event(timing=False)
                for start in range(0, x.size, size):
                    part = slice(start, start + size)
                    d_x[part].copy_to_device(x[part], inward)
                    event.record(inward)
                    event.synchronize()
                    kepler[blocks_for(x[part]), THREADS, working](d_x[part], d_out[part])
                    event.record(working)
                    event.synchronize()
                    d_out[part].copy_to_host(out[part], outward)
                cuda.synchronize()
                return out
            """,
            "wrong-method",
            "Wait just once",
        ),
    ],
    "solve_in_buffers": [
        Mistake(
            "three buffers but a new stream for each chunk",
            """
            def solve_in_buffers(x, out, chunks):
                size = math.ceil(x.size / chunks)
                pairs = [(cuda.device_array(size, np.float32), cuda.device_array(size, np.float32)) for _ in range(3)]
                for k, start in enumerate(range(0, x.size, size)):
                    stream, (d_x, d_out) = cuda.stream(), pairs[k % 3]
                    n = min(size, x.size - start)
                    d_x[:n].copy_to_device(x[start : start + n], stream)
                    kepler[blocks_for(d_x), THREADS, stream](d_x[:n], d_out[:n])
                    d_out[:n].copy_to_host(out[start : start + n], stream)
                cuda.synchronize()
                return out
            """,
            "race",
            "Two streams race",
        ),
        Mistake(
            "buffers of the default type",
            """
            def solve_in_buffers(x, out, chunks):
                size = math.ceil(x.size / chunks)
                lanes = [(cuda.stream(), cuda.device_array(size), cuda.device_array(size)) for _ in range(3)]
                for k, start in enumerate(range(0, x.size, size)):
                    stream, d_x, d_out = lanes[k % 3]
                    n = min(size, x.size - start)
                    d_x[:n].copy_to_device(x[start : start + n], stream)
                    kepler[blocks_for(d_x), THREADS, stream](d_x[:n], d_out[:n])
                    d_out[:n].copy_to_host(out[start : start + n], stream)
                cuda.synchronize()
                return out
            """,
            "error",
            "cannot change the dtype",
        ),
    ],
}
