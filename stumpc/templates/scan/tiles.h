/* ---- The scan: every level, cut into tiles that share nothing ---------------------------- */

#if VECTOR_BYTES
#define MOST_COLUMNS TILE_COLUMNS
#define MOST_ROWS TILE_ROWS
#define COLUMN_UNIT (2 * BAND_WINDOWS)
#else
#define MOST_COLUMNS BLOCK_COLUMNS
#define MOST_ROWS BLOCK_ROWS
#define COLUMN_UNIT 2
#endif

typedef struct {
#if VECTOR_BYTES
    vector_scan vectors;
#else
    window_queue waiting;
#endif
    block exact;
    double aligner; /* so that hits may follow */
} scan_memory;

#define SCAN_BYTES (sizeof(scan_memory) + 64)

static scan_memory *scan_memory_in(void *workspace)
{
    return (scan_memory *)(void *)((char *)workspace + (0 - (uintptr_t)workspace) % 64);
}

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

/* Scans the tiles that `counter` hands out, and adds their hits to the scanner in no set order.
 * Returns 0, to be called again, as soon as the hits pass `pause_at`. */
static int scan_tiles(scanner *s, const filter_tables *filter, const options_type *options,
                      scan_memory *memory, int64_t *counter, size_t pause_at)
{
    pyramid levels = open_pyramid(s->image, options);
    int64_t first = 0, tile = take_tile(counter);
    s->exact = &memory->exact;
#if VECTOR_BYTES
    start_regions(&memory->vectors, filter);
#endif
    (void)filter;
    for (s->level_index = 0; next_level(&levels, &s->at); s->level_index++) {
        const int32_t width = tile_side(s->at.columns, MOST_COLUMNS, COLUMN_UNIT);
        const int32_t height = tile_side(s->at.rows, MOST_ROWS, 2);
        const int32_t across = parts_of(s->at.columns, width);
        const int64_t end = first + (int64_t)across * parts_of(s->at.rows, height);
        for (; tile < end; tile = take_tile(counter)) {
            region origins;
            origins.left = (int32_t)((tile - first) % across) * width;
            origins.top = (int32_t)((tile - first) / across) * height;
            origins.right = smaller(origins.left + width, s->at.columns);
            origins.bottom = smaller(origins.top + height, s->at.rows);
#if VECTOR_BYTES
            scan_region(s, &memory->vectors, origins);
            if (s->count > pause_at)
                finish_regions(s, &memory->vectors);
#else
            check_region(s, &memory->waiting, origins);
#endif
            if (s->count > pause_at)
                return 0;
        }
        first = end;
    }
#if VECTOR_BYTES
    finish_regions(s, &memory->vectors);
#endif
    return 1;
}
