import math

import numpy as np

from gpukit import cuda

THREADS = 256


def solve_overlapped(x, out, chunks):
    d_x, d_out = cuda.device_array_like(x), cuda.device_array_like(out)
    size = math.ceil(x.size / chunks)
    for start in range(0, x.size, size):
        part, stream = slice(start, start + size), cuda.stream()
        d_part, d_result = d_x[part], d_out[part]
        d_part.copy_to_device(x[part], stream)
        kepler[blocks_for(d_part), THREADS, stream](d_part, d_result)
        d_result.copy_to_host(out[part], stream)
    cuda.synchronize()
    return out


def solve_with_events(x, out, chunks):
    d_x, d_out = cuda.device_array_like(x), cuda.device_array_like(out)
    size = math.ceil(x.size / chunks)
    inward, working, outward = cuda.stream(), cuda.stream(), cuda.stream()
    for start in range(0, x.size, size):
        part = slice(start, start + size)
        d_part, d_result = d_x[part], d_out[part]
        arrived, solved = cuda.event(timing=False), cuda.event(timing=False)
        d_part.copy_to_device(x[part], inward)
        arrived.record(inward)
        arrived.wait(working)
        kepler[blocks_for(d_part), THREADS, working](d_part, d_result)
        solved.record(working)
        solved.wait(outward)
        d_result.copy_to_host(out[part], outward)
    cuda.synchronize()
    return out


def solve_in_buffers(x, out, chunks):
    size = math.ceil(x.size / chunks)
    streams = [cuda.stream() for _ in range(3)]
    d_x, d_out = cuda.device_array((3, size), np.float32), cuda.device_array((3, size), np.float32)
    for number, start in enumerate(range(0, x.size, size)):
        part, turn = slice(start, start + size), number % 3
        stream, length = streams[turn], x[part].size
        d_part, d_result = d_x[turn, :length], d_out[turn, :length]
        d_part.copy_to_device(x[part], stream)
        kepler[blocks_for(d_part), THREADS, stream](d_part, d_result)
        d_result.copy_to_host(out[part], stream)
    cuda.synchronize()
    return out
