"""The compiled core of the reader: from words to steps, each a path in a calling context.

The reader keeps a shadow of the call stack. A path that starts at a function's entry opens a
context under the pending call. One that starts after a call pops to that call, which is all that
a return, an exception and an `exit` need. A call of a function that is already among a context's
ancestors folds onto that ancestor.

Tables grow in decoder.py: `advance` returns early when one is nearly full.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from atlaslab.trace.hashing import Table, find
from atlaslab.trace.numbering import END_WORD, ENTRY, JUMP_WORD, WIDE, Exit, Numbering

FLOW, CALL, SETJMP, TAIL, RETURN, UNWIND = map(int, Exit)
FROM_CUT = -2  # a path's origin is this, ENTRY, or the block of the call that it follows

# Columns. A site is where a step ends: a call, a return, or the cut that it reaches.
P_ID, P_ORIGIN, P_EXIT, P_END, P_FUNCTION, P_CYCLE, P_BLOCKS, P_KEY, P_STEP = range(9)
S_PATH, S_CONTEXT, S_CAME, S_SITE, S_LINK, S_COUNT = range(6)
SITE_CONTEXT, SITE_BLOCK = range(2)
C_PARENT, C_FUNCTION, C_SITE = range(3)
F_SITE, F_LINK = range(2)  # a frame of the shadow stack
# A call's link is 0 if it has a context of its own, the context that it folds onto, or this.
SHARED = -1
# What an entry of the hash table is.
K_STEP, K_SITE, K_CALL, K_UNWIND, K_JUMP = range(1, 6)
TAG_BITS = 3
# The state between calls: how many rows each table has, and where the stream stands.
(PATHS, BLOCKS, STEPS, SITES, CONTEXTS, KEYS, DEPTH) = range(7)
(AT, CONTEXT, CAME, LAST_EXIT, PENDING, REPEAT, LOOPED, EARLIER, WRITTEN, LIMIT) = range(7, 17)
MARGIN = 8  # rows that one word can add to a table, at most


class Tables(NamedTuple):
    state: Table
    paths: Table
    blocks: NDArray[np.int32]  # of each path, last first
    steps: Table
    sites: Table
    contexts: Table
    keys: Table  # see hashing.py
    stack: Table
    path_of: NDArray[np.int32]  # by id, plus one
    first_context: Table  # by function
    function_of: NDArray[np.int32]  # by block


@njit(cache=True, nogil=True)
def _claim(keys: Table, state: Table, first: int, second: int) -> int:
    """The row of this key, which is added with the value 0 if it is new."""
    row = find(keys, first, second)
    if keys[row, 1] == 0:
        keys[row, 0], keys[row, 1] = first, second
        state[KEYS] += 1
    return row


@njit(cache=True, nogil=True)
def _last_at_most(values: NDArray[np.int32], low: int, high: int, wanted: int) -> int:
    while high - low > 1:
        middle = (low + high) >> 1
        if values[middle] <= wanted:
            low = middle
        else:
            high = middle
    return low


@njit(cache=True, nogil=True)
def _add_path(t: Tables, n: Numbering, identity: int) -> int:
    """Walk a path back from its end. Ids past the last stand for a cut's block alone, which is
    all that is known of a path that was cut short."""
    state, path = t.state, t.state[PATHS]
    row = t.paths[path]
    state[PATHS] += 1
    row[P_ID], row[P_BLOCKS], row[P_KEY], row[P_ORIGIN] = identity, state[BLOCKS], -1, FROM_CUT
    if identity >= n.base[-1]:
        block, rest, ending = identity - n.base[-1], 0, UNWIND
    else:
        probe = _last_at_most(n.base, np.int64(0), len(n.probe), identity)
        block, rest, ending = np.int64(n.probe[probe]), identity - n.base[probe], FLOW
        if block >= 0:
            ending = n.exit[block]
        else:
            block = ~block
            row[P_CYCLE] = n.cycle[block] if n.cycle[block] != identity else 0
    row[P_EXIT], row[P_END], row[P_FUNCTION] = ending, block, t.function_of[block]
    inside = ending != FLOW
    while True:
        if inside:
            t.blocks[state[BLOCKS]] = block
            state[BLOCKS] += 1
            if n.cut[block]:
                break
        low, high = np.int64(n.arrivals[block]), np.int64(n.arrivals[block + 1])
        arrival = _last_at_most(n.offset, low, high, rest)
        block, rest, inside = np.int64(n.source[arrival]), rest - n.offset[arrival], True
        if block == ENTRY or n.exit[block] != FLOW:
            row[P_ORIGIN] = block
            break
    t.path_of[identity] = path + 1
    return path


@njit(cache=True, nogil=True)
def _enter(t: Tables, site: int, function: int) -> int:
    """The context of a call from `site`, times four; plus 1 if it folds, or 2 if it is shared."""
    state, contexts = t.state, t.contexts
    row = _claim(t.keys, state, site, function << TAG_BITS | K_CALL)
    if t.keys[row, 2] == 0:
        parent = ancestor = t.sites[site, SITE_CONTEXT]
        while ancestor != 0 and contexts[ancestor, C_FUNCTION] != function:
            ancestor = contexts[ancestor, C_PARENT]
        known = t.first_context[function]
        # A thread joins the contexts of earlier threads until it has a loop of its own.
        joins = known < state[EARLIER] and (site == 0 or not state[LOOPED])
        if ancestor != 0:
            t.keys[row, 2] = 4 * ancestor + 1
        elif known != 0 and (joins or state[CONTEXTS] >= state[LIMIT]):
            t.keys[row, 2] = 4 * known + 2
        else:
            new = state[CONTEXTS]
            state[CONTEXTS] += 1
            contexts[new, C_PARENT], contexts[new, C_FUNCTION] = parent, function
            contexts[new, C_SITE] = site
            t.first_context[function] = known if known != 0 else new
            t.keys[row, 2] = 4 * new
    return t.keys[row, 2]


@njit(cache=True, nogil=True)
def _add_step(t: Tables, path: int, came: int, anchor: int) -> int:
    """`anchor` is the context for a path from a cut, and the call's site for any other."""
    state, origin = t.state, t.paths[path, P_ORIGIN]
    context, link = anchor, 0
    if origin >= 0 and anchor != 0:
        context = t.sites[anchor, SITE_CONTEXT]
    elif origin == FROM_CUT:
        state[LOOPED] = 1
    else:  # A call, or a return to a frame that is not on the stack, as swapcontext makes.
        entered = _enter(t, anchor, t.paths[path, P_FUNCTION])
        context = entered >> 2
        link = SHARED if entered & 2 else context * (entered & 1)
    block = t.paths[path, P_END]
    row = _claim(t.keys, state, context, block << TAG_BITS | K_SITE)
    if t.keys[row, 2] == 0:
        t.keys[row, 2] = state[SITES]
        t.sites[state[SITES], SITE_CONTEXT], t.sites[state[SITES], SITE_BLOCK] = context, block
        state[SITES] += 1
    step = t.steps[state[STEPS]]
    step[S_PATH], step[S_CONTEXT], step[S_CAME] = path, context, came
    step[S_SITE], step[S_LINK] = t.keys[row, 2], link
    state[STEPS] += 1
    t.keys[_claim(t.keys, state, came << 32 | anchor, path << TAG_BITS | K_STEP), 2] = state[STEPS]
    return state[STEPS] - 1


@njit(cache=True, nogil=True)
def _crowded(t: Tables) -> bool:
    state = t.state
    return (
        state[PATHS] + MARGIN > len(t.paths)
        or state[BLOCKS] + len(t.function_of) > len(t.blocks)
        or state[STEPS] + MARGIN > len(t.steps)
        or state[SITES] + MARGIN > len(t.sites)
        or state[CONTEXTS] + MARGIN > len(t.contexts)
        or 2 * state[KEYS] + MARGIN > len(t.keys)
    )


@njit(cache=True, nogil=True)
def _payload(words: NDArray[np.uint16], at: int) -> int:
    return np.int64(words[at]) | np.int64(words[at + 1]) << 16 | np.int64(words[at + 2]) << 32


@njit(cache=True, nogil=True)
def advance(
    t: Tables, n: Numbering, words: NDArray[np.uint16], order: NDArray[np.int32], repeats: Table
) -> int:
    """Read `words`, which end in zeros, counting steps and listing them in `order` if it has room.

    Returns 1 at the end, 0 if a table needs more room, and -1 at a word that names no path.
    """
    state, paths, steps, stack, keys, sites = t.state, t.paths, t.steps, t.stack, t.keys, t.sites
    path_of, ids, listing = t.path_of, n.base[-1], len(order) > 0
    at, context, came, ending = state[AT], state[CONTEXT], state[CAME], state[LAST_EXIT]
    depth, pending, repeat, written = state[DEPTH], state[PENDING], state[REPEAT], state[WRITTEN]
    status, crowded = 0, False
    while not crowded:
        identity, times = np.int64(words[at]), 1
        if pending:
            identity, times, pending = pending, repeat, 0
        elif identity > JUMP_WORD:
            at += 1
            if identity >= WIDE:
                identity = (identity - WIDE) << 16 | np.int64(words[at])
                at += 1
            if identity >= ids:
                status = -1
                break
        elif identity == END_WORD:
            status = 1
            break
        elif ending == FLOW:  # A signal handler has jumped out of this path.
            identity = ids + sites[came, SITE_BLOCK]
        else:
            row = _claim(keys, state, _payload(words, at + 1), np.int64(K_JUMP))
            if ending == SETJMP:
                keys[row, 2] = depth << 32 | came
            elif 0 < keys[row, 2] >> 32 <= depth + 1:
                depth = keys[row, 2] >> 32
                stack[depth, F_SITE], stack[depth, F_LINK] = keys[row, 2] & 0xFFFFFFFF, 0
            at, crowded = at + 4, _crowded(t)
            continue

        path = path_of[identity] - 1
        if path < 0:
            path = _add_path(t, n, identity)
        origin, anchor = paths[path, P_ORIGIN], context
        if paths[path, P_CYCLE]:
            trips = _payload(words, at)
            if trips == 0:  # The program died between writing the path and entering the loop.
                status = 1
                break
            at, repeat = at + 3, trips - 1
            pending = paths[path, P_CYCLE] if repeat else 0
        if origin == FROM_CUT:
            came = 0
        elif origin == ENTRY:
            anchor = came if ending == TAIL else stack[depth, F_SITE]
            came = came if anchor else 0
        else:
            frame = depth
            while frame and sites[stack[frame, F_SITE], SITE_BLOCK] != origin:
                frame -= 1
            anchor, depth = stack[frame, F_SITE], frame - 1 if frame else depth

        key = came << 32 | anchor
        if paths[path, P_KEY] != key:
            step = keys[find(keys, key, path << TAG_BITS | K_STEP), 2] - 1
            if step < 0:
                step = _add_step(t, path, came, anchor)
                crowded = _crowded(t)
            paths[path, P_KEY], paths[path, P_STEP] = key, step
        step = paths[path, P_STEP]
        steps[step, S_COUNT] += times
        if listing:
            order[written], repeats[written] = step, times
            written += 1

        if origin == ENTRY and ending != TAIL:
            stack[depth, F_LINK] = steps[step, S_LINK] if depth else 0
        elif (
            origin == ENTRY
            # A tail call needs a frame only if it folds, and a chain of them needs only one.
            and steps[step, S_LINK]
            and (not depth or n.exit[sites[stack[depth, F_SITE], SITE_BLOCK]] != TAIL)
        ):
            depth += 1
            stack[depth, F_SITE], stack[depth, F_LINK] = came, steps[step, S_LINK]
        context, came, ending = steps[step, S_CONTEXT], steps[step, S_SITE], paths[path, P_EXIT]
        if ending in (CALL, SETJMP):
            depth += 1
            stack[depth, F_SITE], stack[depth, F_LINK] = came, 0
            crowded |= depth + MARGIN > len(stack)
        while ending == RETURN and stack[depth, F_LINK]:
            # A folded call returns to its own block, which closes the recursion's cycle.
            call, link = stack[depth, F_SITE], stack[depth, F_LINK]
            if link != SHARED:
                row = _claim(keys, state, came << 32 | call, link << TAG_BITS | K_UNWIND)
                keys[row, 2] += 1
                crowded |= 2 * state[KEYS] + MARGIN > len(keys)
            came, stack[depth, F_LINK] = call, 0
            depth -= n.exit[sites[call, SITE_BLOCK]] == TAIL

    state[AT], state[CONTEXT], state[CAME], state[LAST_EXIT] = at, context, came, ending
    state[DEPTH], state[PENDING], state[REPEAT], state[WRITTEN] = depth, pending, repeat, written
    return status
