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
#if HAS_COARSE
    uint8_t votes[FIELD][FIELD];
#endif
    double aligner; /* so that hits may follow */
} scan_memory;

#define SCAN_BYTES (sizeof(scan_memory) + 64)

static scan_memory *scan_memory_in(void *workspace) { return (scan_memory *)aligned(workspace); }

/* One thread's way through the tiles of all levels, which `counter` hands out. */
typedef struct {
    scan_memory *memory;
    int64_t *counter;
    int64_t first, tile; /* the number of the level's first tile, and of the next that is this thread's */
    size_t pause_at;
} tile_walk;

static tile_walk start_walk(scanner *s, const filter_tables *filter, scan_memory *memory, int64_t *counter,
                            size_t pause_at, const coarse_pass *seeding)
{
    const tile_walk walk = {memory, counter, 0, -1, pause_at};
    s->exact = &memory->exact;
    s->seeding = seeding;
#if VECTOR_BYTES
    start_regions(&memory->vectors, filter);
#if HAS_COARSE
    memory->vectors.filter.seed_step = seeding ? seeding->stages : -1;
#endif
#endif
    (void)filter;
    return walk;
}

/* Returns 0 when the level has no more for this thread. */
static int next_tile(tile_walk *walk, const level *at, int32_t most_columns, int32_t most_rows, int32_t unit, region *origins)
{
    const int32_t width = tile_side(at->columns, most_columns, unit), height = tile_side(at->rows, most_rows, 2);
    const int32_t across = parts_of(at->columns, width);
    const int64_t count = (int64_t)across * parts_of(at->rows, height);
    if (walk->tile < 0)
        walk->tile = take_tile(walk->counter);
    if (walk->tile >= walk->first + count) {
        walk->first += count;
        return 0;
    }
    origins->left = (int32_t)((walk->tile - walk->first) % across) * width;
    origins->top = (int32_t)((walk->tile - walk->first) / across) * height;
    origins->right = smaller(origins->left + width, at->columns);
    origins->bottom = smaller(origins->top + height, at->rows);
    walk->tile = -1;
    return 1;
}

static void check_origins(scanner *s, scan_memory *memory, region origins)
{
#if VECTOR_BYTES
    scan_region(s, &memory->vectors, origins);
#else
    check_region(s, &memory->waiting, origins);
#endif
}

static int finish_walk(scanner *s, const tile_walk *walk)
{
#if VECTOR_BYTES
    finish_regions(s, &walk->memory->vectors);
#endif
    (void)s, (void)walk;
    return 1;
}

static int must_pause(scanner *s, const tile_walk *walk) { return s->count > walk->pause_at && finish_walk(s, walk); }

/* Scans the tiles that `counter` hands out, and adds their hits to the scanner in no set order.
 * Returns 0, to be called again, as soon as the hits pass `pause_at`. */
static int scan_tiles(scanner *s, const filter_tables *filter, const options_type *options,
                      scan_memory *memory, int64_t *counter, size_t pause_at)
{
    pyramid levels = open_pyramid(s->image, options);
    tile_walk walk = start_walk(s, filter, memory, counter, pause_at, NULL);
    region origins;
    for (s->level_index = 0; next_level(&levels, &s->at); s->level_index++) {
        while (next_tile(&walk, &s->at, MOST_COLUMNS, MOST_ROWS, COLUMN_UNIT, &origins)) {
            check_origins(s, memory, origins);
            if (must_pause(s, &walk))
                return 0;
        }
    }
    return finish_walk(s, &walk);
}
