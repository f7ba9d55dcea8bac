"""Runs one warp for as long as any of its lanes can go on.

Each lane has its own program counter, and the lanes with the lowest run together. Code is laid out in source order,
so lanes that part at a branch meet again where the branches join. Lanes that poll memory yield, to let the others by.
In the reverse order, the later arm of a branch goes first, and a warp gives way after a fence or a swap.
"""

from gpukit.engine._machine import layout, ops
from gpukit.engine._machine.arithmetic import compute
from gpukit.engine._machine.history import check_history
from gpukit.engine._machine.loads import carry_loads, follow_flows
from gpukit.engine._machine.memory import lanes_in_region, locate, transfer
from gpukit.engine._machine.native import Record, first_lane, native, popcount, width, words
from gpukit.engine._machine.order import fence
from gpukit.engine._machine.races import check_for_races
from gpukit.engine._machine.sampling import observe
from gpukit.engine._machine.signals import signal
from gpukit.engine._machine.state import follow, lanes_of, register, report, stamp_of, tosses_heads
from gpukit.engine._machine.tensor_cores import deal_matrices, multiply_fragments
from gpukit.engine._machine.traffic import count_global_access, count_wavefronts
from gpukit.engine._machine.warp_ops import complete_warp_ops

_NOWHERE = 2**62
_MOST_WASTED_SPINS = 4096


@native
def run_warp(launch: Record, block: Record, warp: Record) -> None:
    while launch.status == layout.RUNNING:
        ready = warp.live & ~(warp.at_barrier | warp.at_warp_op | warp.waiting | warp.yielded)
        if ready == 0:
            return
        if _is_contrary(launch) and tosses_heads(launch):
            warp.yielded |= ready
            return
        if ready & ~warp.deferred == 0:
            warp.deferred = 0
        pc, mask, rejoin = _choose_lanes(warp, ready & ~warp.deferred)
        n, active = width(mask), popcount(mask)
        op, launch.path_start = ops.MOVE, pc

        while pc < rejoin and launch.status == layout.RUNNING:
            instruction = layout.instruction_at(warp.code, pc)
            op = instruction.op
            instruction.warps += 1
            instruction.lanes += active
            launch.steps += 1
            launch.pc = pc
            pc += 1
            if instruction.flows and launch.nodes:
                follow_flows(launch, block, warp, instruction, mask)
            if op <= ops.LAST_ARITHMETIC:
                d = register(launch, warp, instruction.d)
                blends = instruction.masked != 0 and mask != warp.live
                a, b = register(launch, warp, instruction.a), register(launch, warp, instruction.b)
                compute(instruction, n, launch.result if blends else d, a, b, register(launch, warp, instruction.c))
                if blends:
                    for lane in range(n):
                        words(d)[lane] = words(launch.result)[lane] if mask >> lane & 1 else words(d)[lane]
            elif op == ops.ACCESS:
                access = layout.access_at(launch.accesses, instruction.x)
                _access(launch, block, warp, access, mask)
                if access.kind == ops.ATOMIC_CAS and _is_contrary(launch):  # Others should try for its lock.
                    warp.yielded |= mask
                    break
            elif op == ops.JUMP:
                if launch.following:
                    _follow_path(launch, block, warp, pc)
                pc = launch.path_start = instruction.x
            elif op == ops.BRANCH:
                taken = _true_lanes(launch, warp, instruction.a, mask)
                if launch.following:
                    _follow_path(launch, block, warp, pc)
                pc = launch.path_start = instruction.x if taken else instruction.y
                if taken != 0 and taken != mask:
                    instruction.diverged += 1
                    _park(warp, mask & ~taken, instruction.y)
                    if launch.reverse and not tosses_heads(launch):
                        warp.deferred |= taken if instruction.x < instruction.y else mask & ~taken
                    mask = taken
                    break
            elif op == ops.LOOP:
                if launch.following:
                    _follow_path(launch, block, warp, pc)
                pc = launch.path_start = instruction.x
                if launch.steps >= launch.pause_at:
                    launch.status = layout.PAUSED
                if warp.polled & mask:
                    warp.polled &= ~mask
                    launch.spins += 1
                    if instruction.y or not _is_contrary(launch):
                        warp.yielded |= mask
                        launch.anyone_polled = 1
                        break
            elif op == ops.WARP_OP and instruction.x == ops.CONVERGE and mask == layout.ALL_LANES:
                op = ops.MOVE  # All are here, so there is nothing to wait for.
            elif op <= ops.WARP_OP:
                break
            elif op == ops.FENCE:
                fence(launch, block, warp, mask, instruction.x)
                if _is_contrary(launch):  # Its signal then comes late.
                    warp.yielded |= mask
                    break
            else:
                if launch.following and op == ops.SIGNAL:  # The path must be told before what the signal does.
                    _follow_path(launch, block, warp, pc)
                _rare(launch, block, warp, instruction, mask)

        if launch.following:
            _follow_path(launch, block, warp, pc)
        launch.mask = mask
        _park(warp, mask, pc)
        if op == ops.BARRIER:
            warp.at_barrier |= mask
        elif op == ops.WAIT:
            warp.waiting |= mask
        elif op == ops.WARP_OP:
            warp.at_warp_op |= mask
        elif op == ops.EXIT:
            warp.live &= ~mask
            launch.anyone_left = 1
            if layout.instruction_at(launch.code, pc - 1).x:
                warp.returned |= mask
        if warp.at_warp_op and (op == ops.WARP_OP or op == ops.EXIT):
            complete_warp_ops(launch, block, warp)


@native
def _follow_path(launch: Record, block: Record, warp: Record, stop: int) -> None:
    if launch.path_start < stop:
        follow(launch, layout.OPS_RAN, stamp_of(launch, block, warp, 0), 0, 0, stop - launch.path_start)
    launch.path_start = stop


@native
def _is_contrary(launch: Record) -> bool:
    """Whether to keep waiting threads waiting, as the reverse order does until that has wasted enough time.

    A `for` loop then does not yield, which shows what follows when it gives up.
    """
    return bool(launch.reverse and launch.spins < _MOST_WASTED_SPINS)


@native
def _choose_lanes(warp: Record, ready: int) -> tuple[int, int, int]:
    """The lowest program counter, the lanes at it, and the next lowest."""
    lowest, mask, rejoin = _NOWHERE, 0, _NOWHERE
    while ready:
        lane = first_lane(ready)
        ready &= ready - 1
        pc = warp.pc[lane]
        if pc == lowest:
            mask |= 1 << lane
        elif pc < lowest:
            lowest, mask, rejoin = pc, 1 << lane, lowest
        elif pc < rejoin:
            rejoin = pc
    return lowest, mask, rejoin


@native
def _park(warp: Record, mask: int, pc: int) -> None:
    for lane in range(width(mask)):
        if mask >> lane & 1:
            warp.pc[lane] = pc


@native
def _true_lanes(launch: Record, warp: Record, number: int, mask: int) -> int:
    values, true = lanes_of(launch, warp, number), 0
    for lane in range(width(mask)):
        true |= (values[lane] != 0) << lane
    return true & mask


@native
def _access(launch: Record, block: Record, warp: Record, access: Record, mask: int) -> None:
    locate(launch, block, warp, access, mask)
    if access.only_locates:
        results = words(access.operands + 8 * (3 * access.rank + 1))
        for lane in range(width(mask)):
            if mask >> lane & 1:
                lanes_of(launch, warp, results[0])[lane] = launch.pointers[lane]
                lanes_of(launch, warp, results[1])[lane] = access.site
        return
    goes_backwards = launch.reverse != 0 and access.kind >= ops.ATOMIC_ADD and not tosses_heads(launch)
    while mask and launch.status != layout.BAD_INDEX:
        lanes = lanes_in_region(launch, access, 1 << width(mask) - 1 if goes_backwards else mask)
        if lanes == 0:
            return
        mask &= ~lanes
        region = layout.region_at(launch.regions, launch.pointers[first_lane(lanes)] >> layout.OFFSET_BITS)
        if launch.sampling:
            observe(launch, warp, access, region, lanes)
        unchanged = transfer(launch, block, warp, access, region, lanes)
        if region.space == layout.GLOBAL:
            count_global_access(launch, access, region, lanes)
        elif region.space == layout.SHARED:
            access.shared_requests += 1
            access.wavefronts += count_wavefronts(launch, lanes, access.size * access.count, access.is_ldmatrix != 0)
        else:
            warp.touched |= 1 << (launch.pointers[first_lane(lanes)] >> layout.OFFSET_BITS & 63)
        if region.plane_bytes and launch.nodes:
            check_history(launch, block, warp, access, region, lanes, unchanged)
        elif region.plane_bytes:
            check_for_races(launch, block, warp, access, region, lanes, unchanged)
        if access.carries_loads and launch.nodes:
            carry_loads(launch, block, warp, access, region, lanes)
        while lanes and launch.tracing:
            lane = first_lane(lanes)
            lanes &= lanes - 1
            event = report(launch, layout.CELL_TOUCHED, stamp_of(launch, block, warp, lane) | access.site)
            event.pointer, event.pc = launch.pointers[lane], launch.pc


@native
def _rare(launch: Record, block: Record, warp: Record, instruction: Record, mask: int) -> None:
    op = instruction.op
    if op == ops.CALL:
        launch.status = layout.CALLING
    elif op == ops.MARK:
        event = report(launch, layout.LINE_RAN, stamp_of(launch, block, warp, 0))
        event.pc, event.mask = launch.pc, mask
    elif op == ops.MMA:
        multiply_fragments(launch, warp, words(launch.operands + instruction.y), instruction.x)
    elif op == ops.DEAL_MATRICES:
        deal_matrices(launch, warp, words(launch.operands + instruction.y), instruction.x)
    elif op == ops.SIGNAL:
        signal(launch, block, warp, instruction, mask)
    elif op == ops.ACTIVE_MASK:
        for lane in range(width(mask)):
            if mask >> lane & 1:
                lanes_of(launch, warp, instruction.d)[lane] = mask
    else:
        unmet = mask & ~_true_lanes(launch, warp, instruction.a, mask)
        if unmet and (launch.checking or instruction.y):
            launch.status = layout.UNMET_REQUIREMENT
            launch.lane = first_lane(unmet)
