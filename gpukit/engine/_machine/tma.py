"""TMA, which copies a box between a matrix and shared memory at one thread's request.

The bytes move at once. What makes the copy asynchronous is its node, which nothing is ordered after until it waits.
"""

from gpukit.engine._machine import layout, ops
from gpukit.engine._machine.history import check_cells
from gpukit.engine._machine.layout import BOX_ROW_BYTES, OFFSET_BITS, OFFSET_MASK
from gpukit.engine._machine.loads import check_loads
from gpukit.engine._machine.memory import report_unwritten
from gpukit.engine._machine.native import Record, native, uint8s, words
from gpukit.engine._machine.order import commit_group, new_node, open_group, seal, set_view, thread_at
from gpukit.engine._machine.phases import count_in, is_usable, visit
from gpukit.engine._machine.sampling import observe
from gpukit.engine._machine.state import block_in, is_skimming, misuse, operand, stamp_of, trace_signal
from gpukit.engine._machine.traffic import count_global_access

_CHUNK = 16
_TILE, _TILE_SITE, _MATRIX, _MATRIX_SITE, _ROWS, _COLUMNS, _STRIDE, _ITEMSIZE = range(8)
_BOX_ROWS, _SWIZZLES, _ROW, _COLUMN, _BARRIER, _BARRIER_SITE, _RANKS = range(8, 15)


@native
def swizzled(offset: int) -> int:
    """The 128-byte swizzle. It goes by the address: a row's number among eight moves its chunks of 16 bytes."""
    return offset ^ (offset >> 3 & 0x70)


@native
def copy_box(launch: Record, block: Record, warp: Record, instruction: Record, lane: int) -> None:
    is_store, given = instruction.x == ops.TMA_STORE, launch.scratch
    for position in range(_BARRIER if is_store else _RANKS + 1):
        given[position] = operand(launch, warp, instruction, position, lane)
    thread, stamp = thread_at(block, warp, lane), stamp_of(launch, block, warp, lane)
    tile, size, me = given[_TILE], given[_BOX_ROWS] * BOX_ROW_BYTES, stamp | given[_TILE_SITE]
    if (tile & OFFSET_MASK) + size > layout.region_at(launch.regions, tile >> OFFSET_BITS).stop:
        misuse(launch, layout.BOX_OUTSIDE, me, tile, size, block.index)
        return
    if launch.nodes and not words(thread)[layout.MAPS] >> (given[_MATRIX] >> OFFSET_BITS & 63) & 1:
        misuse(launch, layout.MAP_NOT_ACQUIRED, me, given[_MATRIX], 0, block.index)
    trace_signal(launch, me, tile, size)
    seal(thread)
    launch.steps += given[_BOX_ROWS]
    if is_store:
        # A wait covers the reading of the tile. Only the kernel's end covers the writing of the matrix.
        _touch_matrix(launch, block, warp, thread, stamp, new_node(launch, 0, 0))
        _move(launch, block, block, thread, me, open_group(launch, thread, layout.STORES), True)
        commit_group(launch, thread, layout.STORES, 0)
        return
    barrier, is_first = given[_BARRIER], True
    for rank in range(launch.cluster_size):
        owner = block_in(launch, block.first_slot + rank)
        if not (owner.index == block.index if given[_RANKS] < 0 else given[_RANKS] >> rank & 1):
            continue
        if not is_usable(launch, block, owner, thread, stamp | given[_BARRIER_SITE], barrier):
            return
        node = visit(launch, owner, thread, me)
        if is_first:
            _touch_matrix(launch, block, warp, thread, stamp, node)
            is_first = False
        for row in range(given[_BOX_ROWS]):
            words(owner.filled_by)[(tile & OFFSET_MASK) // BOX_ROW_BYTES + row] = barrier
        _move(launch, block, owner, thread, me, node, False)
        set_view(launch.spare_view, 0)
        words(launch.spare_view)[layout.KNOWN] = node
        trace_signal(launch, me, barrier, -1 - rank)
        count_in(launch, owner, me, barrier, launch.spare_view, 0, size, layout.EARLY_BYTES)


@native
def _inside(launch: Record, row: int, is_store: bool) -> tuple[int, int, int]:
    """A pointer to a row of the box in the matrix, and the range of its bytes that lie inside."""
    given = launch.scratch
    row, left = given[_ROW] + row, given[_COLUMN] * given[_ITEMSIZE]
    stop = min(given[_COLUMNS] * given[_ITEMSIZE] - left, BOX_ROW_BYTES) if 0 <= row < given[_ROWS] else 0
    pointer = given[_MATRIX] + row * given[_STRIDE] + left
    if is_store and stop > 0:  # An H100 stores whole chunks, even past the last column.
        room = layout.region_at(launch.regions, pointer >> OFFSET_BITS).stop - (pointer & OFFSET_MASK)
        stop = min(stop + -stop % _CHUNK, room)
    return pointer, max(-left, 0), stop


@native
def _touch_matrix(launch: Record, block: Record, warp: Record, thread: int, stamp: int, node: int) -> None:
    """Shows each row to the observers, as if some lanes had asked for it."""
    given = launch.scratch
    access = layout.access_at(launch.accesses, given[_MATRIX_SITE] - 1)
    region = layout.region_at(launch.regions, given[_MATRIX] >> OFFSET_BITS)
    requests, pc, me = access.global_requests, launch.pc, stamp | access.site
    launch.pc = access.pc
    for row in range(given[_BOX_ROWS]):
        pointer, start, stop = _inside(launch, row, access.kind != ops.LOAD)
        if start < stop and region.plane_bytes:
            check_cells(launch, block, block, access, region, pointer + start, stop - start, me, thread, node, 0)
        while start < stop:
            access.size = _CHUNK if stop - start >= _CHUNK else 1
            lanes = (stop - start) // access.size
            for lane in range(lanes):
                launch.pointers[lane] = pointer + start + lane * access.size
            start += lanes * access.size
            if launch.sampling:
                observe(launch, warp, access, region, (1 << lanes) - 1)
            count_global_access(launch, access, region, (1 << lanes) - 1)
    access.size, access.global_requests, launch.pc = _CHUNK, requests + 1, pc


@native
def _move(launch: Record, block: Record, owner: Record, thread: int, me: int, node: int, is_store: bool) -> None:
    given = launch.scratch
    tile, rows = given[_TILE], given[_BOX_ROWS]
    access, matrix_site = layout.access_at(launch.accesses, given[_TILE_SITE] - 1), given[_MATRIX_SITE]
    shared = layout.region_at(launch.regions, tile >> OFFSET_BITS)
    matrix = layout.region_at(launch.regions, given[_MATRIX] >> OFFSET_BITS)
    access.shared_requests += 1
    access.wavefronts += rows
    access.box_bytes += rows * BOX_ROW_BYTES
    for row in range(rows):
        pointer, start, stop = _inside(launch, row, is_store)
        offset = pointer - (given[_MATRIX] & ~OFFSET_MASK)
        for chunk in range(0, BOX_ROW_BYTES, _CHUNK):
            place = (tile & OFFSET_MASK) + row * BOX_ROW_BYTES + chunk
            place = swizzled(place) if given[_SWIZZLES] else place
            here, marks = owner.shared + place, owner.shared_written + place
            if not is_store:
                words(here)[0] = words(here)[1] = 0
                words(marks)[0] = words(marks)[1] = -1
            first, size = max(start, chunk), min(stop, chunk + _CHUNK) - max(start, chunk)
            if size <= 0:
                continue
            there, their_marks = matrix.memory + offset + first, matrix.written and matrix.written + offset + first
            here, marks = here + first - chunk, marks + first - chunk
            if is_store and not _copy(there, their_marks, here, marks, size):
                report_unwritten(launch, access, me, (tile & ~OFFSET_MASK) + place, 0)
            elif not is_store and not _copy(here, 0, there, their_marks, size):
                source = layout.access_at(launch.accesses, matrix_site - 1)
                report_unwritten(launch, source, me - access.site + matrix_site, pointer + first, 0)
    if launch.nodes and shared.plane_bytes and (is_store or not is_skimming(launch)):
        check_cells(launch, block, owner, access, shared, tile, rows * BOX_ROW_BYTES, me, thread, node, 0)
        if not is_store:
            check_loads(launch, owner, shared, tile, rows, me, thread)


@native
def _copy(target: int, target_marks: int, source: int, source_marks: int, size: int) -> bool:
    """Returns whether all that it read had been written."""
    if size == _CHUNK and not target_marks and not source_marks:
        words(target)[0], words(target)[1] = words(source)[0], words(source)[1]
        return True
    is_written = True
    for byte in range(size):
        uint8s(target)[byte] = uint8s(source)[byte]
        is_written &= not source_marks or uint8s(source_marks)[byte] != 0
        if target_marks:
            uint8s(target_marks)[byte] = 0xFF
    return is_written
