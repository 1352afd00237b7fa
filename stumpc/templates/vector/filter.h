/* ---- The filter's way through a tile ----------------------------------------------------- */

#define BAND 256 /* vectors that take each step together, while their rows are in the cache */
#define EVERY_LANE (0xffffffffu >> (32 - LANES))

typedef struct {
    strand waiting;
    int32_t offsets[8][LANES / 8]; /* in bytes, of window 8 * block + row, as the transposition reads */
    int32_t count, step;
} station;

typedef struct {
    planes tile;
#if LONG_SUM
    bench waiting;
#endif
    vec batch[8 * BATCH_CHUNKS];
    slot slots[SLOTS];
    strand band[BAND + ROW_VECTORS], spare;
    station stations[STATIONS];
    uint32_t marks[TILE_COLUMNS / 32][TILE_ROWS]; /* the windows that passed every step */
    uint32_t marked;                              /* a bit for each column of marks in use */
    uint64_t proven[TILE_ROWS * TILE_STRIDE];     /* for each of those, the stages that it passes */
    uint32_t band_code[BAND_WORDS];
    int32_t band_step; /* between the windows that `band_code` is written for, or 0 */
    const filter_tables *program;
} filter_memory;

static void run_batch(filter_memory *f, station *from);

INLINE int should_leave(const step_row *next, uint32_t alive)
{
    return 256 * count_lanes(alive) <= next->leave * LANES;
}

INLINE void mark(filter_memory *f, uint32_t place, uint64_t proven)
{
    const uint32_t x = place % TILE_STRIDE, y = place / TILE_STRIDE;
    if (!(f->marked >> x / 32 & 1))
        memset(f->marks[x / 32], 0, sizeof *f->marks);
    f->marked |= 1u << x / 32;
    f->marks[x / 32][y] |= 1u << x % 32;
    f->proven[place] = proven;
}

/* Takes one window to the station before step `next`. After the last step there may be none. */
INLINE void pass_on(filter_memory *f, int32_t next, int32_t place, const strand *from, int lane)
{
    const step_row *step = f->program->steps + next;
    if (step->queue < 0) {
        mark(f, (uint32_t)place, 0);
    } else {
        station *to = f->stations + step->queue;
        const uint32_t seat = (uint32_t)to->count++;
        to->offsets[seat % 8][seat / 8] = 2 * place;
        to->waiting.deviation[seat] = from->deviation[lane];
        to->waiting.penalty[seat] = from->penalty[lane];
        to->step = next;
        if (to->count == LANES)
            run_batch(f, to);
    }
}

INLINE void zip_halves(vec *to, const vec *from)
{
    int i;
    UNROLLED for (i = 0; i < 4; i++) {
        to[2 * i] = zip_low(from[i], from[i + 4]);
        to[2 * i + 1] = zip_high(from[i], from[i + 4]);
    }
}

/* Transposes chunks of up to 8 corners, and keeps the first `width` of each. */
INLINE const int32_t *transpose_chunks(const int width, const int32_t *chunk, const uint8_t *plane,
                                       const station *from, vec **to)
{
    int32_t offsets[8][LANES / 8];
    memcpy(offsets, from->offsets, sizeof offsets);
    for (; *chunk >= 0; chunk++, *to += width) {
        vec a[8], b[8];
        int i;
        UNROLLED for (i = 0; i < 8; i++)
            a[i] = load_blocks(plane + *chunk, offsets[i]);
        zip_halves(b, a);
        zip_halves(a, b);
        zip_halves(b, a);
        UNROLLED for (i = 0; i < width; i++)
            (*to)[i] = b[i];
    }
    return chunk + 1;
}

static void transpose(filter_memory *f, const station *from)
{
    const uint8_t *plane = (const uint8_t *)f->tile.plain;
    const int32_t *chunks = f->program->chunks;
    vec *to = f->batch;
    chunks = transpose_chunks(8, chunks, plane, from, &to);
    chunks = transpose_chunks(4, chunks, plane, from, &to);
    transpose_chunks(2, chunks, plane, from, &to);
}

static __attribute__((noinline)) void step_batch(const uint32_t *code, strand *batch, slot *slots)
{
    run_step(1, VECTOR_BYTES / 4, code, &batch, slots);
}

static __attribute__((noinline)) void step_band(const uint32_t *code, strand *const *strands,
                                                int32_t count, slot *slots)
{
    int32_t i;
    for (i = 0; i < count; i += GROUP)
        run_step(GROUP, 1, code, strands + i, slots);
}

/* A proof is the step that asks whether a stage may reject, so the windows that fail it pass. */
static void prove_batch(filter_memory *f, station *from, const step_row *proof, int32_t count)
{
    uint64_t proven[LANES] = {0};
    int32_t stage, lane;
    for (stage = 0; proof[stage].code >= 0; stage++) {
        from->waiting.alive = EVERY_LANE;
        step_batch(f->program->code + proof[stage].code, &from->waiting, f->slots);
        for (lane = 0; lane < count; lane++)
            proven[lane] |= (uint64_t)(~from->waiting.alive >> lane & 1) << stage;
    }
    for (lane = 0; lane < count; lane++)
        mark(f, (uint32_t)from->offsets[lane % 8][lane / 8] / 2, proven[lane]);
}

static void run_batch(filter_memory *f, station *from)
{
    const step_row *steps = f->program->steps;
    const int32_t count = from->count;
    strand *batch = &from->waiting;
    int32_t next = from->step;
    batch->corners = (const uint8_t *)f->batch;
    batch->alive = EVERY_LANE >> (LANES - count);
    from->count = 0;
    transpose(f, from);
    if (steps[next].code < 0) {
        prove_batch(f, from, steps + next + 1, count);
        return;
    }
    do {
        step_batch(f->program->code + steps[next++].code, batch, f->slots);
        /* The last batch of a tile gains from leaving only if it can join others. */
    } while (batch->alive && steps[next].code >= 0 &&
             !(should_leave(steps + next, batch->alive) &&
               (count == LANES || f->stations[steps[next].queue].count)));
    for (; batch->alive; batch->alive &= batch->alive - 1) {
        const int lane = __builtin_ctz(batch->alive);
        pass_on(f, next, from->offsets[lane % 8][lane / 8] / 2, batch, lane);
    }
}

static void run_band(filter_memory *f, int32_t count, int32_t across, int32_t step)
{
    const step_row *steps = f->program->steps;
    strand *going[BAND + ROW_VECTORS + GROUP], *gone[BAND + ROW_VECTORS + 1];
    int32_t due[BAND + ROW_VECTORS + 1], next = 0, left = 0, kept, below, i;
    for (i = kept = 0; i < across; i++) /* down each strip, whose rows its windows share */
        for (below = i; below < count; below += across)
            going[kept++] = f->band + below;
    while (count) {
        const int ends = steps[next].code < 0 || steps[next].code >= f->program->band_size[0];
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
            step_band(f->band_code + steps[next++].code, going, count, f->slots);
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
        strand *s = f->band + count++;
        s->corners = (const uint8_t *)f->tile.strips[first / LANES][y];
        s->place = y * TILE_STRIDE + first * step;
        s->alive = EVERY_LANE >> larger(first + LANES - windows, 0);
#if NORMALISED
        s->deviation = deviations(&f->tile, first * step, y, step);
        s->alive &= lane_bits(greater(s->deviation, constant(FLAT_DEVIATION * 0x10001u)));
#endif
    }
    return count;
}

static void start_filter(filter_memory *f, const filter_tables *program)
{
    f->program = program;
    f->band_step = 0;
    f->marked = 0;
#if LONG_SUM
    f->waiting.count = 0;
#endif
    f->spare.corners = (const uint8_t *)f->tile.strips;
    memset(f->slots[0], 0xff, sizeof f->slots[0]);
    memset(f->stations, 0, sizeof f->stations);
}

static void write_band_code(filter_memory *f, int32_t step)
{
    const int32_t *size = f->program->band_size;
    const corner_row *corner;
    memcpy(f->band_code, f->program->code, (size_t)size[0] * sizeof(uint32_t));
    for (corner = f->program->corners; corner < f->program->corners + size[1]; corner++)
        f->band_code[corner->word] = strip_offset(corner->x, corner->y, corner->plane, step);
    f->band_step = step;
}

static void filter_tile(filter_memory *f, const image_type *image, const level *at, region origins)
{
    const int32_t width = origins.right - origins.left;
    const int32_t height = origins.bottom - origins.top + WINDOW_HEIGHT - 1;
    const double pitch = pitch_of(image->height, at->height);
    int32_t y, i, count = 0;
    if (f->band_step != at->step)
        write_band_code(f, at->step);
    start_planes(&f->tile, image, at, origins);
    for (y = 0; y < height; y++) {
        const int32_t top = y + 1 - WINDOW_HEIGHT;
        add_plane_row(&f->tile, image, blend_at(origins.top + y, pitch, image->height), y, at->step);
        if (top >= 0 && !(top & (at->step - 1)))
            count = extend_band(f, count, top, width, at->step);
        if (count >= BAND || y + 1 == height) {
            run_band(f, count, parts_of(width, LANES * at->step), at->step);
            count = 0;
        }
    }
    for (i = 0; i < STATIONS; i++)
        if (f->stations[i].count)
            run_batch(f, f->stations + i);
}
