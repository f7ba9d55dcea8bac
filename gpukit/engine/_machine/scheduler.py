"""Deals blocks to slots and gives their warps turns.

One block, or one cluster, is resident at a time, which keeps its registers in the CPU's cache. More are let in only
when those that are resident wait on them.
"""

from gpukit.engine._machine import layout
from gpukit.engine._machine.barriers import check_leaving, open_barrier, open_cluster_sync, open_grid_sync
from gpukit.engine._machine.history import free_list
from gpukit.engine._machine.native import Record, native, words
from gpukit.engine._machine.phases import end_waits
from gpukit.engine._machine.state import block_in, fill, pause
from gpukit.engine._machine.warpgroups import run_warpgroup
from gpukit.engine._machine.warps import run_warp

# The registers in which a warp finds blockIdx
BLOCK_X, BLOCK_Y, BLOCK_Z = 0, 1, 2


@native
def run(launch: Record) -> None:
    """Runs until the launch's status says why it cannot. A later call goes on from there."""
    while launch.status == layout.RUNNING:
        while launch.slot < launch.slot_count:
            block = block_in(launch, launch.slot)
            if not block.occupied and launch.started < launch.blocks and block.first_slot == launch.slot:
                _admit_cluster(launch)
            if block.occupied and not block.at_grid_sync:
                while launch.warps_run < launch.warps_per_block:
                    launch.warp = launch.warps_per_block - 1 - launch.warps_run if launch.reverse else launch.warps_run
                    run_warp(launch, block, layout.warp_at(block.warps, launch.warp))
                    if launch.status != layout.RUNNING:
                        return
                    launch.warps_run += 1
                _end_turn(launch, block)
                if launch.status > layout.PAUSED:
                    return
            launch.warps_run = 0
            launch.slot += 1
            if launch.status != layout.RUNNING:
                return
        _end_round(launch)


@native
def _admit_cluster(launch: Record) -> None:
    """In reverse, a block may wait for one with a lower index. A GPU starts those first, so they are then let in."""
    first = launch.started_lowest
    if launch.reverse and not launch.were_polling:
        first = launch.blocks - (launch.started - launch.started_lowest) - launch.cluster_size
    else:
        launch.started_lowest += launch.cluster_size
    for rank in range(launch.cluster_size):
        index = words(launch.chosen)[first + rank] if launch.chosen else first + rank
        _admit(launch, block_in(launch, launch.slot + rank), index)
    launch.started += launch.cluster_size


@native
def _admit(launch: Record, block: Record, index: int) -> None:
    threads = launch.warps_per_block * layout.WARP_SIZE
    block.index, block.occupied, block.free_registers = index, 1, 0
    block.birth = block.now = block.last_barrier = index << launch.block_shift
    block.synced_at = block.cluster_synced_at = 0
    fill(block.shared_written, launch.shared_bytes, 0)
    fill(block.local_written, launch.local_bytes * threads, 0)
    if launch.nodes:
        fill(block.threads, 8 * layout.THREAD_WORDS * threads, 0)
        fill(block.sums, launch.sums_bytes, 0)
        for word in range(launch.shared_shadow_bytes >> 3):
            if words(block.shared_shadow)[word]:
                free_list(launch, words(block.shared_shadow)[word])
                words(block.shared_shadow)[word] = 0
    elif launch.sampling or launch.reverse:
        # Otherwise stamps rise with a block's index, so that those of an earlier block count as old.
        fill(block.shared_shadow, launch.shared_shadow_bytes, 0)
    x, rest = block.index % launch.grid_x, block.index // launch.grid_x
    y, z = rest % launch.grid_y, rest // launch.grid_y
    for w in range(launch.warps_per_block):
        warp = layout.warp_at(block.warps, w)
        warp.live = warp.present
        warp.returned = warp.polled = warp.requests = warp.loads = 0
        warp.touched, warp.register_count = -1, 0
        registers = words(warp.registers)
        for lane in range(layout.WARP_SIZE):
            warp.pc[lane] = 0
            registers[BLOCK_X * layout.WARP_SIZE + lane] = x
            registers[BLOCK_Y * layout.WARP_SIZE + lane] = y
            registers[BLOCK_Z * layout.WARP_SIZE + lane] = z


@native
def _end_turn(launch: Record, block: Record) -> None:
    live = yielded = waiting = 0
    for w in range(launch.warps_per_block):
        warp = layout.warp_at(block.warps, w)
        live |= warp.live
        yielded |= warp.yielded
        waiting |= warp.waiting
        warp.yielded = 0
    for first in range(0, launch.warps_per_block - 3 if waiting else 0, layout.WARPGROUP_WARPS):
        run_warpgroup(launch, block, first)
    if yielded:
        launch.anyone_ready = 1
    elif live and not waiting:
        open_barrier(launch, block)
    elif not live:
        _end_cluster(launch, block.first_slot)


@native
def _end_cluster(launch: Record, first_slot: int) -> None:
    """Frees its slots, once all its threads have left."""
    for slot in range(first_slot, first_slot + launch.cluster_size):
        for w in range(launch.warps_per_block):
            if layout.warp_at(block_in(launch, slot).warps, w).live:
                return
    for slot in range(first_slot, first_slot + launch.cluster_size):
        block = block_in(launch, slot)
        if launch.nodes and block.barriers:
            check_leaving(launch, block)
        block.occupied = 0
    launch.finished += launch.cluster_size
    launch.steps_at_last_finish = launch.steps
    launch.anyone_ready = 1


@native
def _end_round(launch: Record) -> None:
    at_grid_sync = 0
    # Waits end only when nothing else can happen, so that a phase meets every arrival that could come too soon.
    ends_waits = launch.anyone_polled != 0 or launch.anyone_ready == 0
    for slot in range(launch.slot_count):
        block = block_in(launch, slot)
        at_grid_sync += block.at_grid_sync != 0
        if ends_waits and block.occupied and block.barriers:
            for w in range(launch.warps_per_block):
                end_waits(launch, block, layout.warp_at(block.warps, w))
            if block.first_slot == slot:
                open_cluster_sync(launch, slot)
    is_stalled, is_stuck = launch.anyone_polled != 0 and launch.anyone_left == 0, launch.anyone_ready == 0
    launch.were_polling = launch.anyone_polled
    launch.slot = launch.anyone_polled = launch.anyone_left = launch.anyone_ready = 0
    if launch.finished == launch.blocks:
        launch.status = layout.FINISHED
    elif at_grid_sync + launch.finished == launch.blocks:
        open_grid_sync(launch)
    elif is_stuck:
        launch.status = layout.DEADLOCK
    elif is_stalled and launch.started < launch.blocks and launch.slot_count < launch.most_slots:
        launch.status = layout.NEEDS_ROOM
    elif launch.steps >= launch.pause_at:
        pause(launch)
