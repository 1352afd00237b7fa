/* ---- Sharing out a workspace, and the tiles of a level ----------------------------------- */

static inline void *aligned(void *memory) { return (char *)memory + (0 - (uintptr_t)memory) % 64; }

/* Cuts a length into nearly equal sides, each a multiple of `unit` and at most `most`. */
static int32_t tile_side(int32_t length, int32_t most, int32_t unit)
{
    return length ? unit * parts_of(parts_of(length, parts_of(length, most)), unit) : unit;
}

/* Threads that share a counter share the tiles. */
static int64_t take_tile(int64_t *counter)
{
#ifdef STUMPC_LIBRARY
    return __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
#else
    return (*counter)++;
#endif
}
