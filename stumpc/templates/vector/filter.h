/* ---- The filter's way through a tile ----------------------------------------------------- */

#define BAND 96 /* vectors that take each step together, while their rows are in the cache */
#define EVERY_LANE (0xffffffffu >> (32 - LANES))

typedef struct {
    strand waiting;
    int32_t offsets[8][LANES / 8]; /* in bytes, of window 8 * block + row, as the transposition reads */
    int32_t count, step;
} station;

typedef struct {
    planes tile;
    vec batch[8 * BATCH_CHUNKS];
    slot slots[SLOTS];
    strand band[BAND + ROW_VECTORS], spare;
    station stations[STATIONS];
    uint32_t marks[TILE_COLUMNS / 32][TILE_ROWS]; /* the windows that passed every step */
    const filter_tables *program;
} filter_memory;

static void run_batch(filter_memory *f, station *from);

INLINE int should_leave(const step_row *next, uint32_t alive)
{
    return 256 * __builtin_popcount(alive) <= next->leave * LANES;
}

/* Takes one window that is due for step `next` to its station or, after the last step, marks it. */
INLINE void pass_on(filter_memory *f, int32_t next, int32_t place, const strand *from, int lane)
{
    const step_row *step = f->program->steps + next;
    if (step->code < 0) {
        f->marks[place % TILE_STRIDE / 32][place / TILE_STRIDE] |= 1u << place % TILE_STRIDE % 32;
    } else {
        station *to = f->stations + step->station;
        const uint32_t seat = (uint32_t)to->count++;
        to->offsets[seat % 8][seat / 8] = 2 * place;
        to->waiting.deviation[seat] = from->deviation[lane];
        to->waiting.penalty[seat] = from->penalty[lane];
        to->step = next;
        if (to->count == LANES)
            run_batch(f, to);
    }
}

static void transpose(filter_memory *f, const station *from)
{
    const int32_t *chunk;
    vec *to = f->batch;
    for (chunk = f->program->chunks; *chunk >= 0; chunk++, to += 8) {
        const uint8_t *corners = (const uint8_t *)f->tile.plain + *chunk;
        vec a[8], b[8];
        int i;
        UNROLLED for (i = 0; i < 8; i++)
            a[i] = load_blocks(corners, from->offsets[i]);
#define ZIP(to, from)                                      \
    UNROLLED for (i = 0; i < 4; i++) {                     \
        to[2 * i] = zip_low(from[i], from[i + 4]);         \
        to[2 * i + 1] = zip_high(from[i], from[i + 4]);    \
    }
        ZIP(b, a) ZIP(a, b) ZIP(to, a)
#undef ZIP
    }
}

static __attribute__((noinline)) void step_batch(const uint32_t *code, strand *batch, slot *slots)
{
    run_step(1, VECTOR_BYTES, code, &batch, slots);
}

static __attribute__((noinline)) void step_band(const uint32_t *code, strand *const *strands,
                                                int32_t count, slot *slots)
{
    int32_t i;
    for (i = 0; i < count; i += GROUP)
        run_step(GROUP, 1, code, strands + i, slots);
}

static void run_batch(filter_memory *f, station *from)
{
    const step_row *steps = f->program->steps;
    const int full = from->count == LANES;
    strand *batch = &from->waiting;
    int32_t next = from->step;
    batch->corners = (const uint8_t *)f->batch;
    batch->alive = EVERY_LANE >> (LANES - from->count);
    from->count = 0;
    transpose(f, from);
    do {
        step_batch(f->program->transposed + steps[next++].code, batch, f->slots);
        /* The last batch of a tile gains from leaving only if it can join others. */
    } while (batch->alive && steps[next].code >= 0 &&
             !(should_leave(steps + next, batch->alive) &&
               (full || f->stations[steps[next].station].count)));
    for (; batch->alive; batch->alive &= batch->alive - 1) {
        const int lane = __builtin_ctz(batch->alive);
        pass_on(f, next, from->offsets[lane % 8][lane / 8] / 2, batch, lane);
    }
}

static void run_band(filter_memory *f, int32_t count, int32_t step)
{
    const step_row *steps = f->program->steps;
    const uint32_t *code = step == 1 ? f->program->adjacent : f->program->alternate;
    strand *going[BAND + ROW_VECTORS + GROUP], *gone[BAND + ROW_VECTORS + 1];
    int32_t due[BAND + ROW_VECTORS + 1], next = 0, left = 0, kept, i;
    for (i = 0; i < count; i++)
        going[i] = f->band + i;
    while (count) {
        /* Once windows always leave, the code for bands has ended. */
        const int ends = steps[next].code < 0 || steps[next].leave >= 128;
        for (i = kept = 0; i < count; i++) {
            strand *s = going[i];
            const int leaves = ends | should_leave(steps + next, s->alive);
            going[kept] = gone[left] = s;
            due[left] = next;
            kept += !leaves;
            left += leaves & (s->alive != 0);
        }
        for (count = kept, i = 0; i < GROUP; i++)
            going[count + i] = &f->spare;
        if (count)
            step_band(code + steps[next++].code, going, count, f->slots);
    }
    for (i = 0; i < left; i++) {
        uint32_t alive;
        for (alive = gone[i]->alive; alive; alive &= alive - 1) {
            const int lane = __builtin_ctz(alive);
            pass_on(f, due[i], gone[i]->place + lane * step, gone[i], lane);
        }
    }
}

/* Adds the vectors of the windows in row y to the band, and returns its new length. */
static int32_t extend_band(filter_memory *f, int32_t count, int32_t y, int32_t width, int32_t step)
{
    const int32_t windows = parts_of(width, step);
    int32_t first;
#if NORMALISED
    total_squares(&f->tile);
#endif
    for (first = 0; first < windows; first += LANES) {
        strand *s = f->band + count;
        s->corners = (const uint8_t *)((step == 1 ? f->tile.plain : f->tile.split) + y * TILE_STRIDE + first);
        s->place = y * TILE_STRIDE + first * step;
        s->alive = EVERY_LANE >> larger(first + LANES - windows, 0);
#if NORMALISED
        s->deviation = deviations(&f->tile, first * step, y, step);
        s->alive &= lane_bits(greater(s->deviation, constant(FLAT_DEVIATION * 0x10001u)));
#endif
        count += s->alive != 0;
    }
    return count;
}

static void filter_tile(filter_memory *f, const filter_tables *program, const image_type *image,
                        const level *at, region origins)
{
    const int32_t height = origins.bottom - origins.top + WINDOW_HEIGHT - 1;
    const double pitch = pitch_of(image->height, at->height);
    int32_t y, i, count = 0;
    f->program = program;
    f->spare.corners = (const uint8_t *)f->tile.plain;
    memset(f->slots[0], 0xff, sizeof f->slots[0]);
    memset(f->marks, 0, sizeof f->marks);
    memset(f->stations, 0, sizeof f->stations);
    start_planes(&f->tile, image, at, origins);
    for (y = 0; y < height; y++) {
        const int32_t top = y + 1 - WINDOW_HEIGHT;
        add_plane_row(&f->tile, image, blend_at(origins.top + y, pitch, image->height), y, at->step);
        if (top >= 0 && !(top & (at->step - 1)))
            count = extend_band(f, count, top, origins.right - origins.left, at->step);
        if (count >= BAND || y + 1 == height) {
            run_band(f, count, at->step);
            count = 0;
        }
    }
    for (i = 0; i < STATIONS; i++)
        if (f->stations[i].count)
            run_batch(f, f->stations + i);
}

/* Hits cluster, so the survivors are checked a few rows of 32 columns at a time. */
static void check_survivors(scanner *s, const filter_memory *f, region tile)
{
    int32_t x, y;
    for (x = 0; x < tile.right - tile.left; x += 32) {
        const uint32_t *marks = f->marks[x / 32];
        for (y = 0; y < tile.bottom - tile.top; y++) {
            const int32_t top = y, limit = smaller(top + BLOCK_ROWS, tile.bottom - tile.top);
            uint32_t columns = marks[y];
            region around;
            int32_t next;
            if (!columns)
                continue;
            for (next = y + 1; next < smaller(y + WINDOW_HEIGHT / 2, limit); next++) {
                columns |= marks[next];
                y = marks[next] ? next : y;
            }
            around.left = tile.left + x + __builtin_ctz(columns);
            around.right = tile.left + x + 32 - __builtin_clz(columns);
            around.top = tile.top + top;
            around.bottom = tile.top + y + 1;
            check_region(s, around, marks + top, tile.left + x);
        }
    }
}
