"""Loads from shared memory that TMA may overtake. An arrival does not wait for a load, but a use of its value does.

A warp's load has a record, with a node that a thread comes after once it has used the value. Registers and the bytes of
local arrays have tags, which name the record of the value that they hold. Each row of shared memory lists its loads.
"""

from gpukit.engine._machine import layout, ops
from gpukit.engine._machine.history import free_list, new_entry
from gpukit.engine._machine.layout import BOX_ROW_BYTES, OFFSET_MASK, entry_at, load_at
from gpukit.engine._machine.native import Pointer, Record, first_lane, native, uint32s, widen, words
from gpukit.engine._machine.order import learn, new_node, precedes, segment, thread_at
from gpukit.engine._machine.state import is_skimming, lanes_of, misuse, stamp_of


@native
def _tags(launch: Record, block: Record, warp: Record, lane: int) -> Pointer:
    """A thread's: one for each byte of its local arrays, and then one for each register."""
    return uint32s(block.tags + launch.tag_bytes * (warp.first_thread + lane))


@native
def _loads_of_row(block: Record, region: Record, pointer: int) -> Pointer:
    row = (pointer & OFFSET_MASK) // BOX_ROW_BYTES
    return words(block.shared_shadow + layout.LOADS * region.plane_bytes + 8 * row)


@native
def _report(launch: Record, block: Record, load: Record) -> None:
    misuse(launch, layout.LOAD_OVERTAKEN, load.overtaken_by, load.pointer, load.reader, block.index)


@native
def follow_flows(launch: Record, block: Record, warp: Record, instruction: Record, lanes: int) -> None:
    """Before an instruction that uses or copies loaded values, overwrites them, or waits for all the warp's loads."""
    flows, first = words(launch.operands + instruction.flows), launch.local_bytes
    while lanes:
        lane = first_lane(lanes)
        lanes &= lanes - 1
        tags, thread = _tags(launch, block, warp, lane), thread_at(block, warp, lane)
        # A select's last two flows are its choices.
        is_true = instruction.op == ops.SELECT and lanes_of(launch, warp, instruction.a)[lane] != 0
        for n in range(flows[0]):
            target, source = flows[2 * n + 1], flows[2 * n + 2]
            tag = widen(tags[first + source]) if source >= 0 else 0
            load = load_at(launch.entries, tag)
            if target >= 0:
                tags[first + target] = tag
                if is_true:
                    break
            elif source < 0:
                learn(launch, thread, warp.loads)
            elif tag and not widen(load.users) >> lane & 1:
                if load.overtaken_by:
                    _report(launch, block, load)
                    return
                load.users |= 1 << lane
                learn(launch, thread, widen(load.node))


@native
def carry_loads(launch: Record, block: Record, warp: Record, access: Record, region: Record, lanes: int) -> None:
    """Tags what a load from shared memory gives, and moves tags into and out of local arrays."""
    values, first, tag = words(access.operands + 8 * (3 * access.rank + 1)), launch.local_bytes, 0
    if access.kind == ops.LOAD and region.space == layout.SHARED and region.plane_bytes and not is_skimming(launch):
        tag = new_entry(launch, 0, 0, 0)
        load = load_at(launch.entries, tag)
        load.node, load.users, load.overtaken_by = new_node(launch, 0, 0), 0, 0
        warp.loads = new_node(launch, warp.loads, widen(load.node))
    while lanes:
        lane = first_lane(lanes)
        lanes &= lanes - 1
        tags, pointer = _tags(launch, block, warp, lane), launch.pointers[lane]
        if tag:
            head, me = _loads_of_row(block, region, pointer), stamp_of(launch, block, warp, lane) | access.site
            head[0] = new_entry(launch, me, segment(launch, thread_at(block, warp, lane)), head[0])
            entry = entry_at(launch.entries, head[0])
            entry.load, entry.column = tag, pointer % BOX_ROW_BYTES
        for part in range(access.count):
            offset, value = (pointer & OFFSET_MASK) + part * access.size, values[part]
            if access.kind == ops.LOAD:
                tags[first + value] = widen(tags[offset]) if region.space == layout.LOCAL else tag
            elif region.space == layout.LOCAL:
                for byte in range(offset, offset + access.size):
                    tags[byte] = widen(tags[first + value]) if value >= 0 else 0


@native
def check_loads(launch: Record, owner: Record, region: Record, tile: int, rows: int, me: int, view: int) -> None:
    """For a box that TMA is to write. A load that it overtakes is a fault only if its value is ever used."""
    for start in range(tile, tile + rows * BOX_ROW_BYTES, BOX_ROW_BYTES):
        head = _loads_of_row(owner, region, start)
        number = head[0]
        while number:
            entry = entry_at(launch.entries, number)
            load, number = load_at(launch.entries, entry.load), widen(entry.next)
            if load.overtaken_by or precedes(launch, widen(load.node), words(view)[layout.KNOWN]):
                continue
            if not precedes(launch, widen(entry.node), words(view)[ops.FENCE_ASYNC]):
                load.overtaken_by, load.pointer, load.reader = me, start + entry.column, entry.stamp
                if load.users:
                    _report(launch, owner, load)
        free_list(launch, head[0])
        head[0] = 0
