/* ---- A band: the vectors of neighbouring windows that take each step together ------------ */

typedef struct {
    uint32_t index; /* of the vector in its band */
    uint32_t lanes;
} live_vector;

typedef struct {
    strip_row strip[PLANE_ROWS + 1] __attribute__((aligned(64)));
    vec penalties[BAND_VECTORS];
    const vec *deviations;
    live_vector going[BAND_VECTORS + GROUP], leaving[BAND_VECTORS + 1];
    int32_t count, left;  /* of those */
    int32_t most_leaving; /* a vector with no more live lanes than this leaves after the step */
    int32_t step;         /* between windows, in pixels */
} band;

/* How far the sorting of `going` into itself and `leaving` has come. */
typedef struct {
    live_vector *kept, *left;
    int32_t most_leaving;
} band_sorter;

INLINE size_t vector_offset(uint32_t index)
{
    return (size_t)(index / BAND_ACROSS) * STRIP_ROW_BYTES + index % BAND_ACROSS * CELL_BYTES;
}

INLINE vec deviation_at(const vec *deviations, uint32_t index)
{
    return NORMALISED ? deviations[index] : constant(0);
}

/* The last group is filled up with copies of the last vector, in which no lane lives. */
INLINE band_sorter begin_step(band *b)
{
    const band_sorter sorter = {b->going, b->leaving, b->most_leaving};
    const live_vector filler = {b->going[b->count - 1].index, 0};
    int g;
    for (g = 0; g < GROUP; g++)
        b->going[b->count + g] = filler;
    return sorter;
}

INLINE void open_group(const band *b, const live_vector *from, const int width, vector_group *v)
{
    int g;
    UNROLLED for (g = 0; g < width; g++) {
        v->windows[g] = (const uint8_t *)b->strip + vector_offset(from[g].index);
        v->deviation[g] = deviation_at(b->deviations, from[g].index);
        v->penalty[g] = b->penalties[from[g].index];
        v->alive[g] = from[g].lanes;
    }
}

/* Without a branch, since none could be predicted. */
INLINE void sort_vector(band_sorter *to, live_vector which)
{
    const int leaves = count_lanes(which.lanes) <= to->most_leaving;
    *to->kept = *to->left = which;
    to->kept += !leaves;
    to->left += leaves & (which.lanes != 0);
}

INLINE void close_group(band *b, const live_vector *from, const int width, const vector_group *v, band_sorter *to)
{
    int g;
    UNROLLED for (g = 0; g < width; g++) {
        const live_vector after = {from[g].index, v->alive[g]};
        b->penalties[after.index] = v->penalty[g];
        sort_vector(to, after);
    }
}

INLINE void end_step(band *b, band_sorter sorted)
{
    b->count = (int32_t)(sorted.kept - b->going);
    b->left = (int32_t)(sorted.left - b->leaving);
}

static void sort_band(band *b)
{
    band_sorter sorter = begin_step(b);
    const live_vector *from, *end = b->going + b->count;
    for (from = b->going; from < end; from++)
        sort_vector(&sorter, *from);
    end_step(b, sorter);
}

static __attribute__((noinline)) void run_band_step(band *b, step_words at, slot *slots)
{
    band_sorter sorter = begin_step(b);
    const live_vector *from, *end = b->going + b->count;
    for (from = b->going; from < end; from += GROUP) {
        vector_group v;
        open_group(b, from, GROUP, &v);
        run_step(GROUP, 1, at, &v, slots);
        close_group(b, from, GROUP, &v, &sorter);
    }
    end_step(b, sorter);
}
