"""The records that Python and the native code share. Fields named for a thing in memory hold its address."""

import numpy as np

from gpukit.engine._machine.native import record_reader

WARP_SIZE = 32
ALL_LANES = 2**WARP_SIZE - 1
REGISTER_BYTES = 8 * WARP_SIZE
WARPGROUP_WARPS = 4
WARPGROUP_SIZE = WARPGROUP_WARPS * WARP_SIZE
FRAGMENT_BYTES = 2**16
BOX_ROW_BYTES = 128  # TMA's boxes are as wide as the swizzle.
NAMED_BARRIERS = 16
DESCRIPTOR_REGION_SHIFT = 52  # A GPU leaves these bits of a descriptor unused.

# A pointer is a region's number above an offset into its allocation. Region 0 is nowhere.
OFFSET_BITS = 40
OFFSET_MASK = 2**OFFSET_BITS - 1

# A stamp says who made an access, and when: block | clock | thread | site, from the high bits down.
THREAD_BITS = 10
THREAD_MASK = 2**THREAD_BITS - 1

CHUNK_SHIFT = 9
LINE_HASH = 0x2545F4914F6CDD1D

GLOBAL, SHARED, LOCAL, CONSTANT = range(4)

# A shadow has a plane of stamps for each of these, and one after it for a second thread. A launch that keeps a graph
# of order has lists in their place, one more for what atomics have published, and one for the loads of each row of TMA.
WRITER, PUBLISHED, READER, LOADS, ATOMIC = range(5)
PLANES = 6

# Who makes an access: a thread, `cp.async`, or TMA and `wgmma`, which PTX calls the async proxy
BY_THREAD, BY_COPY, BY_PROXY = range(3)

# Which reads may be a loop's wait for another thread
NEVER_POLLS, MAY_POLL, POLLS_IN_WHILE = range(3)

# A view is words: the node after all that is ordered before its owner, a node for each kind of fence, and a bit for
# each tensor map that has been acquired.
KNOWN, MAPS, VIEW_WORDS = 0, 4, 5
# A thread is its view, the node of its latest accesses, and for each queue its open group and its last closed one.
SEGMENT, OPEN, CLOSED, THREAD_WORDS = 5, 6, 9, 12
COPIES, STORES, PRODUCTS = range(3)

# A byte of memory is unwritten (0), a sum that `wgmma` is working on, or written (0xFF).
IN_FLIGHT = 1

# Why the machine stopped
RUNNING, FINISHED, PAUSED, CALLING, NEEDS_ROOM, CLOCK_OVERFLOW, DEADLOCK = range(7)
BAD_INDEX, BAD_POINTER, MISALIGNED, UNMET_REQUIREMENT, BROKEN_BARRIER, BROKEN_WARP_OP, BROKEN_GRID_SYNC = range(7, 14)

# Events, which Python reads in order whenever the machine stops. Beside each are the fields that it sets.
# The machine stops at once after those up to MISUSED.
CONFLICT = 0  # pointer, role, earlier, earlier_role, index (whose shared memory it is), is_in_flight
MISUSED = 1  # pc, role (one of the misuses), pointer, earlier, index (likewise)
SAME_VALUE = 2  # as for CONFLICT
UNWRITTEN = 3  # pointer, is_in_flight
NEGATIVE_INDEX = 4  # pointer, index, wrapped_index
RETURNED_EARLY = 5  # pc, exit_pc
ABSENT_LANE = 6  # pc, source_lane
LINE_RAN = 7  # pc, mask
CELL_TOUCHED = 8  # pc, pointer
SIGNALLED = 9  # pc, pointer, mask. A signal is given, or a wait is over; `_trace` says what the fields hold.
PHASE_ENDED = 10  # pc, pointer, mask (the phase). Its stamp is the barrier's block's.
SECTOR_TOUCHED = 11  # pc, pointer, request, collisions, index (its block's rank). Its stamp is its warp's first thread.
# A sample that follows its warps reports these. A barrier's phase is its block (index), its pointer and a mask.
OPS_RAN = 12  # pc (the last), mask (how many in a row)
ARRIVED = 13  # pc, and the phase
PASSED = 14  # likewise

# Misuses of the asynchronous instructions
NOT_SET_UP, SET_UP_UNORDERED, EARLY_ARRIVAL, EARLY_EXPECT, EARLY_BYTES, OVERTAKEN_WAIT, STALE_WAIT = range(7)
OTHER_COUNT, LEFT_EARLY, UNFINISHED_STORE, NO_ASYNC_FENCE, NO_WGMMA_FENCE, MAP_NOT_ACQUIRED = range(7, 13)
BOX_OUTSIDE, OPERAND_OUTSIDE, OPERAND_MISALIGNED, DESCRIPTORS_DIFFER, WRONG_REGISTERS, LOAD_OVERTAKEN = range(13, 19)

EVENT_HEADROOM = 8192  # more than one instruction can add
EVENT_CAPACITY = 2 * EVENT_HEADROOM


def _record(*fields: str | tuple[str, int]) -> np.dtype[np.void]:
    return np.dtype([(f, np.int64) if isinstance(f, str) else (f[0], np.int64, (f[1],)) for f in fields], align=True)


INSTRUCTION = _record(
    *("op", "d", "a", "b", "c", "x", "y"),
    "narrow",  # the format that the result is wrapped or rounded to
    "masked",  # whether idle lanes must keep what d holds
    "flows",  # where in the launch's operands it says what it does with values loaded from shared memory, or 0
    *("warps", "lanes", "diverged"),  # counts of executions
    *("warned_of_return", "warned_of_absence"),
)

ACCESS = _record(
    *("kind", "format", "size", "count", "alignment", "site"),  # count values of size bytes each
    "rank",
    "span",  # how many elements of the last axis it covers
    "operands",  # registers: the pointer, (index, extent, stride) for each axis, then the values
    "pc",
    *("may_poll", "last_read", "repeats"),
    "role",  # in a shadow
    "maker",
    "only_locates",  # It gives a pointer and its site to the instruction that follows, which does the work.
    "acquires",  # an atomic whose result is used
    *("is_ldmatrix", "carries_loads", "watch_negative"),
    *("reported_unwritten", "reported_same_value"),
    *("global_requests", "sectors", "new_bytes_loaded", "new_bytes_stored", "shared_requests", "wavefronts"),
    "box_bytes",
    *("lines", "l1_wavefronts", "collisions"),  # counted only in a sample
)

REGION = _record(
    *("space", "start", "stop"),
    *("memory", "written"),  # in a block's or a thread's space, these come from the block
    *("loaded", "stored"),  # in global memory, a bit for each byte that the launch has touched
    *("by_role", "bitmap_bytes"),  # With atomics, three more such bitmaps: of plain stores, plain loads and atomics.
    *("original", "original_written", "copied"),  # A sample copies each chunk of an array as it first touches it.
    *("shadow", "plane_bytes", "cell_shift", "is_written", "has_readers", "has_atomics", "has_plain_accesses"),
)

WARP = _record(
    *("first_thread", "registers", "present", "code", "requests"),
    *("live", "at_barrier", "at_warp_op", "waiting", "yielded", "deferred", "returned", "polled"),  # masks of lanes
    "touched",  # a bit for each local array that it has touched since `wgmma_fence`
    "register_count",  # or 0, while it has what it was launched with
    "loads",  # the node after all its loads from shared memory that are followed
    ("pc", WARP_SIZE),
)

BLOCK = _record(
    *("index", "occupied", "at_grid_sync", "warps"),
    *("shared", "shared_written", "shared_shadow", "local", "local_written"),
    *("birth", "now", "last_barrier"),  # stamps with no thread or site
    "first_slot",  # of its cluster
    *("threads", "barriers", "tags"),
    *("synced_at", "cluster_synced_at"),  # Its threads' nodes below these are behind a barrier.
    "visits",  # a list of what other blocks, and TMA, have done to its shared memory
    "filled_by",  # for each row of 128 bytes in shared memory, the barrier of the TMA load that last filled it
    "sums",  # for each warpgroup and word of local memory, the node of the last `wgmma` whose sums start there
    "free_registers",
)

# An mbarrier, or a named barrier. It starts with two views: of this phase's arrivals, and of the last phase's.
BARRIER = _record(
    *(("arrived", VIEW_WORDS), ("ended", VIEW_WORDS)),
    "owner",  # one more than the index of the block that set it up
    *("count", "phase", "pending", "expected_bytes", "landed_bytes", "last_expected_bytes"),
    *("set_up", "waiters"),  # lists: its setting up, and the waits that have seen the last phase's end
    "passed",  # a bit for each warp among those
)
BARRIER_BYTES = BARRIER.itemsize

# A node of the graph of order comes after two earlier ones. Node 0 is none.
NODE = np.dtype([("first", np.int32), ("second", np.int32), ("marks", np.int32, (2,))])

# A search for a node's ancestors. Its frontier is a heap of those that it has marked, and has yet to go past.
SEARCH = _record("root", "mark", "frontier", "size", "visits")

# An entry of a list: something that a thread did. Entry 0 ends each list.
ENTRY = np.dtype(
    [
        ("stamp", np.int64),
        *((name, np.int32) for name in ("node", "next")),
        ("cleared_by", np.int32),  # a node that is known to come after this entry and all the rest
        ("room", np.int32),  # how many more may be added before the list is tidied
        ("load", np.int32),  # among a row's loads, the number of the record
        ("column", np.int8),  # and the byte of the row
        ("maker", np.int8),
        ("is_stale", np.bool_),
    ],
    align=True,
)

# A warp's load from shared memory, which takes the room of an entry. If TMA overtakes it, the first three say how.
LOAD = np.dtype(
    [*((name, np.int64) for name in ("overtaken_by", "reader", "pointer")), ("node", np.int32), ("users", np.uint32)],
    align=True,
)
assert LOAD.itemsize == ENTRY.itemsize

EVENT = np.dtype(
    [
        *((name, np.int64) for name in ("stamp", "earlier", "pointer", "mask", "index", "wrapped_index")),
        *((name, np.int32) for name in ("pc", "exit_pc", "request")),
        *((name, np.int8) for name in ("kind", "role", "earlier_role", "source_lane", "collisions")),
        ("is_in_flight", np.bool_),
    ],
    align=True,
)

LAUNCH = _record(
    *("code", "accesses", "regions", "uniforms", "operands", "events", "slots", "result", "region_count"),
    "chosen",  # the indices of the blocks to run, or 0 for all
    "thinning",  # A sample reports a sector only if its line's hash has none of these bits.
    *("following", "path_start"),  # whether a sample reports each warp's path, and the first op not yet reported
    "skim_from",  # after how many `products` a sample starts to skim, or 0 for never
    "products",
    *("grid_x", "grid_y", "blocks", "warps_per_block", "shared_bytes", "shared_shadow_bytes", "local_bytes"),
    *("checking", "tracing", "sampling", "reverse", "shuffle", "has_second_writers"),
    "only_barriers",  # Nothing but block barriers orders one thread after another, though each may wait for its copies.
    *("cluster_size", "sums_bytes", "tag_bytes"),
    "absent_value",  # the bits that a shuffle reads from a lane that takes no part
    *("site_bits", "clock_shift", "block_shift"),
    *("slot_count", "most_slots", "started", "finished"),
    "started_lowest",  # In reverse, the lowest blocks are let in while those that are resident wait.
    *("anyone_left", "anyone_polled", "anyone_ready", "were_polling"),
    *("polls", "most_polls", "spins"),
    # The graph of order, if it is kept, and the lists. Python makes more room when a count passes its limit.
    *("nodes", "node_count", "node_limit", "entries", "entry_count", "entry_limit", "free_entries", "grid_synced_at"),
    *("searches", "far_search"),
    "spare_view",
    *("steps", "pause_at", "steps_at_last_finish", "event_count"),
    "warps_run",  # of the block whose turn it is
    *("status", "slot", "warp", "pc", "mask", "lane"),  # where it stopped
    ("scratch", WARP_SIZE),
    ("pointers", WARP_SIZE),
    ("seen", WARP_SIZE),
    "fragments",  # room for the entries of a product's A and B
)

instruction_at = record_reader(INSTRUCTION)
access_at = record_reader(ACCESS)
region_at = record_reader(REGION)
warp_at = record_reader(WARP)
block_at = record_reader(BLOCK)
barrier_at = record_reader(BARRIER)
search_at = record_reader(SEARCH)
node_at = record_reader(NODE)
entry_at = record_reader(ENTRY)
load_at = record_reader(LOAD)
event_at = record_reader(EVENT)
launch_at = record_reader(LAUNCH)
