/* ---- The filter's way through a tile ----------------------------------------------------- */

/* Costs as measured, in cycles, and in eighths of what the tables say. */
#define QUEUEING_COST 8
#define CHUNK_COST (5 + 6 * VECTOR_BLOCKS)
#define BATCH_EIGHTHS 10 /* a batch is not always full */
#define HEAD_EIGHTHS 6
#define BAND_EIGHTHS (VECTOR_BYTES == 64 ? 11 : 7) /* its loads are not aligned */

/* Windows that wait to take a step together. A place is that of a window's corner in the planes. */
typedef struct {
    uint16_t deviations[LANES], penalties[LANES];
    uint32_t places[LANES];
    int32_t count, step;
} batch_queue;

typedef struct {
    planes tiles;
    band dense;
    vec batch[BATCH_CORNERS + 1];
    slot slots[SLOTS];
    batch_queue queues[QUEUES];
#if KINDS_WALKED
    tree_walk walk;
#endif
    uint32_t marks[TILE_STRIDE / 32][PLANE_ROWS]; /* the windows that passed every step of a chain */
    uint64_t marked;                              /* a bit for each column of marks in use */
    uint32_t band_corners[FILTER_CORNERS + 1];    /* the program's corners, as bytes into a strip */
    uint8_t band_corners_step[FILTER_STEPS];      /* the distance between windows that each step's suit */
    const filter_tables *program;
#if HAS_COARSE
    int32_t seed_step;                                  /* where to stop, in a coarse pass; or -1 */
    uint16_t seed_deviations[PLANE_ROWS * TILE_STRIDE]; /* of the windows that it marks */
#endif
} filter_memory;

static void run_batch(filter_memory *f, batch_queue *from);

INLINE int is_last(const filter_memory *f, int32_t next)
{
#if HAS_COARSE
    if (next == f->seed_step)
        return 1;
#endif
    return f->program->steps[next].kind == END_OF_CHAIN;
}

/* With how few live lanes is it cheaper to queue now than after the steps up to the next queue,
 * which take these cycles? Those that the steps would reject are transposed for nothing. */
INLINE int32_t most_leaving(const filter_memory *f, int32_t next, int32_t staying)
{
    const step_row *step = f->program->steps + next;
    const int64_t transposing = QUEUEING_COST * LANES + CHUNK_COST * f->program->outline->chunks;
    if (step->queue < 0 || is_last(f, next))
        return is_last(f, next) ? LANES : 0;
    return (int32_t)(LANES * (int64_t)staying / (transposing * step->rejected / 256 + step->batch_cost * BATCH_EIGHTHS / 8 + 1));
}

INLINE void mark(filter_memory *f, uint32_t place)
{
    const uint32_t x = place % TILE_STRIDE, y = place / TILE_STRIDE;
    if (!(f->marked >> x / 32 & 1))
        memset(f->marks[x / 32], 0, sizeof *f->marks);
    f->marked |= (uint64_t)1 << x / 32;
    f->marks[x / 32][y] |= 1u << x % 32;
}

/* Takes one window to the queue before step `next`, or marks it if there is no such step. */
INLINE void pass_on(filter_memory *f, int32_t next, batch_queue *to, uint32_t place, uint16_t deviation, uint16_t penalty)
{
    if (!to) {
#if HAS_COARSE
        f->seed_deviations[place] = deviation;
#endif
        mark(f, place);
    } else {
        const int32_t lane = to->count++;
        to->places[place_of_lane(lane)] = place;
        to->deviations[lane] = deviation;
        to->penalties[lane] = penalty;
        to->step = next;
        if (lane == LANES - 1)
            run_batch(f, to);
    }
}

INLINE batch_queue *queue_before(filter_memory *f, int32_t next)
{
    return is_last(f, next) ? NULL : f->queues + larger(f->program->steps[next].queue, 0);
}

static __attribute__((noinline)) void run_batch_step(vector_group *batch, step_words at, slot *slots)
{
    vector_group v;
    v.windows[0] = batch->windows[0], v.alive[0] = batch->alive[0];
    v.deviation[0] = batch->deviation[0], v.penalty[0] = batch->penalty[0];
    run_step(1, VECTOR_BYTES / 8, at, &v, slots);
    batch->alive[0] = v.alive[0], batch->penalty[0] = v.penalty[0];
}

/* Empties the queue. */
INLINE void open_batch(filter_memory *f, batch_queue *from, vector_group *v)
{
    v->windows[0] = (const uint8_t *)f->batch, v->alive[0] = EVERY_LANE >> (LANES - from->count);
    v->deviation[0] = load(from->deviations), v->penalty[0] = load(from->penalties);
    from->count = 0;
    if (BATCH_CORNERS > 0)
        transpose(f->tiles.sums, from->places, f->program->chunks, f->batch);
}

INLINE void take_batch_step(filter_memory *f, vector_group *v, int32_t index)
{
    const step_row *step = f->program->steps + index;
    const step_words at = {f->program->numbers + step->numbers, f->program->corners + step->corners};
#if KINDS_WALKED
    if (step->kind == STEP_OF_WALKS)
        walk_batch(v, at, &f->walk);
    else
#endif
        run_batch_step(v, at, f->slots);
}

static void run_batch(filter_memory *f, batch_queue *from)
{
    const filter_tables *program = f->program;
    const int is_full = from->count == LANES;
    int32_t next = from->step;
    batch_queue *to;
    vector_group v;
    open_batch(f, from, &v);
    do {
        take_batch_step(f, &v, next++);
        to = queue_before(f, next);
        /* A batch that was run to empty its queue gains from leaving only if it can join others. */
    } while (to && v.alive[0] &&
             !((is_full || to->count) && count_lanes(v.alive[0]) <= most_leaving(f, next, program->steps[next].batch_cost)));
    for (; v.alive[0]; v.alive[0] &= v.alive[0] - 1) {
        const int lane = __builtin_ctz(v.alive[0]);
        pass_on(f, next, to, from->places[place_of_lane(lane)], v.deviation[0][lane], v.penalty[0][lane]);
    }
}

/* `corner` is the place of the band's first window. */
static void pass_on_leavers(filter_memory *f, int32_t next, uint32_t corner)
{
    const band *b = &f->dense;
    const live_vector *from, *end = b->leaving + b->left;
    const uint32_t step = (uint32_t)b->step;
    batch_queue *to = queue_before(f, next);
    for (from = b->leaving; from < end; from++) {
        const uint32_t index = from->index;
        const uint32_t first = corner + index / BAND_ACROSS * TILE_STRIDE + index % BAND_ACROSS * LANES * step;
        uint32_t lanes;
        for (lanes = from->lanes; lanes; lanes &= lanes - 1) {
            const uint32_t lane = (uint32_t)__builtin_ctz(lanes);
            pass_on(f, next, to, first + lane * step, NORMALISED ? b->deviations[index][lane] : 0, b->penalties[index][lane]);
        }
    }
}

/* A step's corners are rewritten when a band first needs them, as only C knows the vector width. */
static step_words band_words(filter_memory *f, int32_t index)
{
    const step_row *step = f->program->steps + index;
    const step_words at = {f->program->numbers + step->numbers, f->band_corners + step->corners};
    int32_t i;
    for (i = step->corners; f->band_corners_step[index] != f->dense.step && i < step[1].corners; i++) {
        const uint32_t point = f->program->corners[i] / 8, row = point / CORNERS_ACROSS;
        f->band_corners[i] = strip_offset(point % CORNERS_ACROSS, row % CORNER_ROWS, row / CORNER_ROWS, f->dense.step);
    }
    f->band_corners_step[index] = (uint8_t)f->dense.step;
    return at;
}

/* What a band spends from this step to the next queue. */
INLINE int32_t band_cost(const filter_memory *f, int32_t index)
{
    const int32_t cost = f->program->steps[index].band_cost;
#if HAS_HEAD
    if (head_step(index).run)
        return cost * HEAD_EIGHTHS / 8;
#endif
    return cost * BAND_EIGHTHS / 8;
}

static void take_band_step(filter_memory *f, int32_t index)
{
    const step_words at = band_words(f, index);
#if HAS_HEAD
    if (head_step(index).run)
        head_step(index).run(&f->dense, at);
    else
#endif
#if KINDS_WALKED
    if (f->program->steps[index].kind == STEP_OF_WALKS)
        walk_band(&f->dense, at, &f->walk);
    else
#endif
        run_band_step(&f->dense, at, f->slots);
}

static void run_chain_on_band(filter_memory *f, int32_t next, uint32_t corner)
{
    band *b = &f->dense;
    if (b->count && is_last(f, next)) { /* the chain has no steps */
        b->most_leaving = LANES;
        sort_band(b);
        pass_on_leavers(f, next, corner);
    }
    for (; b->count; next++) {
        b->most_leaving = most_leaving(f, next + 1, band_cost(f, next + 1));
        take_band_step(f, next);
        pass_on_leavers(f, next + 1, corner);
    }
}

/* Lists the vectors of a band of so many windows by so many rows of pixels, less the flat windows. */
static void list_vectors(band *b, int32_t windows, int32_t rows)
{
    const uint32_t wanted = 0xffffffffu >> (BAND_WINDOWS - windows), step = (uint32_t)b->step;
    live_vector *to = b->going;
    uint32_t y, i;
    for (y = 0; y < (uint32_t)rows; y += step) {
        UNROLLED for (i = 0; i < BAND_ACROSS; i++) {
            live_vector next = {y * BAND_ACROSS + i, wanted >> i * LANES & EVERY_LANE};
            if (NORMALISED)
                next.lanes &= bits_of(where_greater(b->deviations[next.index], constant(FLAT_DEVIATION * 0x10001u)));
            *to = next, to += next.lanes != 0;
        }
    }
    b->count = (int32_t)(to - b->going);
}

static void start_filter(filter_memory *f, const filter_tables *program)
{
    f->program = program;
    f->marked = 0;
    memset(f->slots[1], 0xff, sizeof f->slots[1]);
    memset(f->queues, 0, sizeof f->queues);
    memset(f->band_corners_step, 0, sizeof f->band_corners_step);
}

/* Runs the bands of a tile whose planes go at `place`. Some of its windows are left in queues. */
static void filter_tile(filter_memory *f, int32_t place, const image_type *image, const level *at, region origins)
{
    const int32_t windows = parts_of(origins.right - origins.left, at->step), rows = origins.bottom - origins.top;
    band *b = &f->dense;
    int32_t first, chain;
    make_planes(&f->tiles, place, image, at, origins);
    b->step = at->step;
    for (first = 0; first < windows; first += BAND_WINDOWS) {
        const int32_t corner = place + first * at->step;
#if NORMALISED
        b->deviations = f->tiles.deviations[first / BAND_WINDOWS];
#endif
        fill_strip(b->strip, f->tiles.sums + corner, rows + WINDOW_HEIGHT, at->step);
        for (chain = 0; chain < f->program->outline->steps; chain++) {
            if (!chain || f->program->steps[chain - 1].kind == END_OF_CHAIN) {
                list_vectors(b, smaller(windows - first, BAND_WINDOWS), rows);
                run_chain_on_band(f, chain, (uint32_t)corner);
            }
        }
    }
}

static void empty_queues(filter_memory *f)
{
    int32_t i;
    for (i = 0; i < QUEUES; i++)
        if (f->queues[i].count)
            run_batch(f, f->queues + i);
}
