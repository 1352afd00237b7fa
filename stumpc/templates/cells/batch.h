/* ---- Batches: scattered windows, packed side by side so that every lane has work --------- */

/* Few windows of a row get far into a long sum. Those that pass its head wait until there is a
 * vector's worth, and its tail and their box regression then run on a packed copy of their cells. */
typedef struct {
    int32_t places[VECTOR_BYTES]; /* of the windows' corners, in the tile's cells */
    int32_t totals[VECTOR_BYTES];
} waiting_windows;

#define SMALLEST_BATCH 5              /* fewer windows do not repay the copy */
#define PACKED_SCALE (VECTOR_BYTES / 8) /* bytes for each unit of a packed tap */

/* A packed window has a vector for each cell: its rows, then its channels and one of zeros, then its
 * columns. Cell (x, y) of a window with quarter turns goes where the upright taps look for it. */
static int32_t packed_place(int32_t columns, int32_t turn, int32_t x, int32_t y)
{
    for (; turn; turn--) {
        const int32_t upright_x = columns - 1 - y;
        y = x, x = upright_x;
    }
    return y * (CHANNELS + 1) * columns + x;
}

/* Writes a vector for each of up to 16 columns. Inlined, its places would become pointers in memory. */
static __attribute__((noinline)) void transpose(const uint8_t *from, const int32_t *blocks, int32_t columns, uint8_t *to, ptrdiff_t step)
{
    vec rows[5][16];
    int32_t stage, i;
    UNROLLED for (i = 0; i < 16; i++)
        rows[0][i] = load_blocks(from, blocks + i * (VECTOR_BYTES / 16));
    UNROLLED for (stage = 0; stage < 4; stage++) {
        UNROLLED for (i = 0; i < 16; i++)
            rows[stage + 1][i] = zip_bytes(rows[stage][i / 2], rows[stage][i / 2 + 8], i % 2);
    }
    UNROLLED for (i = 0; i < 16; i++, to += step) {
        store(to, rows[4][i]);
        if (i + 1 == columns)
            break;
    }
}

/* Copies the cells that are `read` of each window. */
static void pack_windows(const detector_row *d, int32_t columns, int32_t turn, region read, const uint8_t *cells, const int32_t *places,
                         int32_t count, uint8_t *packed)
{
    const int32_t channels = d->colour ? RED + 1 : BLUE;
    const ptrdiff_t step = (packed_place(columns, turn, 1, 0) - packed_place(columns, turn, 0, 0)) * VECTOR_BYTES;
    int32_t blocks[VECTOR_BYTES], x, y, channel, i;
    for (i = 0; i < VECTOR_BYTES; i++)
        blocks[i % 16 * (VECTOR_BYTES / 16) + i / 16] = places[i < count ? i : 0];
    store(packed + CHANNELS * columns * VECTOR_BYTES, each_lane(0));
    for (y = read.top; y < read.bottom; y++) {
        for (x = read.left; x < read.right; x += 16) {
            for (channel = 0; channel < channels; channel++) {
                const uint8_t *from = cells + y * ROW_BYTES + channel * TILE_STRIDE + x;
                const int32_t upright = turn % 2 ? (int32_t)crossed((uint32_t)channel) : channel;
                uint8_t *to = packed + (packed_place(columns, turn, x, y) + upright * columns) * VECTOR_BYTES;
                transpose(from, blocks, smaller(read.right - x, 16), to, step);
            }
        }
    }
}

static inline cursor packed_start_of(const forest_tables *forest, const part_row *sum)
{
    cursor start = start_of(forest, sum);
    start.taps = forest->packed_taps + sum->first_tap;
    return start;
}

/* Returns the windows that pass every floor, and leaves their totals. */
static window_set run_tail(const forest_tables *forest, const part_row *tail, const uint8_t *packed, int32_t count, int32_t *totals)
{
    cursor at = packed_start_of(forest, tail);
    const round_row *end = at.round + tail->count;
    window_set live = windows_before(count);
    int16_t halves[2][LANES] = {{0}};
    lane_totals running;
    int32_t i;
    for (i = 0; i < count; i++)
        halves[i % 2][i / 2] = (int16_t)totals[i];
    running.even = load(halves[0]), running.odd = load(halves[1]);
    for (; at.round < end && live; at.round++) {
        add_vector_round(&at, packed, PACKED_SCALE, 1, &running);
        live &= ~windows_below(&running, at.round->floor);
    }
    store(halves[0], running.even), store(halves[1], running.odd);
    for (i = 0; i < count; i++)
        totals[i] = halves[i % 2][i / 2];
    return live;
}

/* How far each window's four edges move. */
static void regress_packed(const forest_tables *forest, const part_row *regression, const uint8_t *packed, lane_totals *moves)
{
    cursor at = packed_start_of(forest, regression);
    const round_row *end = at.round + regression->count;
    lane_totals running[4];
    memset(running, 0, sizeof running);
    for (; at.round < end; at.round++)
        add_vector_round(&at, packed, PACKED_SCALE, 4, running);
    memcpy(moves, running, sizeof running);
}
