/* ---- Tests on an image window ------------------------------------------------------------ */

#define INNER_AREA ((WINDOW_WIDTH - 2) * (WINDOW_HEIGHT - 2))

typedef struct {
    const uint32_t *sums; /* the integral image at the window's top-left corner */
    threshold_type norm;  /* what `normalise` makes of the window's deviation */
} sample;

/* A point of the integral images of the window `in`. */
#define AT(x, y) in.sums[(y) * BLOCK_STRIDE + (x)]
#define TILTED_AT(x, y) AT(x, (y) + BLOCK_ROWS + WINDOW_HEIGHT)

HOT int32_t rect_sum(const uint32_t *corner, int32_t across, int32_t down)
{
    return (int32_t)(corner[0] - corner[across] - corner[down] + corner[across + down]);
}

#if INTEGER
#define FLAT_SCORE (-((int32_t)1 << 30))

/* The spread is (area * deviation) squared, and the norm its root to 16 significant bits.
 * Returns 0 for a window that is too flat to test. */
static inline int normalise(int64_t spread, sample *window)
{
    uint64_t top = (uint64_t)spread << 2 * DEVIATION_BITS;
    uint32_t root = 0xffff, next;
    int halvings = 0;
    if (spread <= FLAT_SPREAD)
        return 0;
    for (; top >= 0xfffe0000; top >>= 2)
        halvings++;
    while ((next = (root + (uint32_t)top / root) / 2) < root) /* Newton's method */
        root = next;
    window->norm = (int32_t)((root + ((uint32_t)top - root * root > root)) << halvings);
    return 1;
}

HOT int is_below(int32_t value, int32_t norm, int32_t threshold)
{
    return value * ((int64_t)1 << (THRESHOLD_BITS + DEVIATION_BITS)) < (int64_t)threshold * norm;
}
#else
#define FLAT_SCORE (-1e30)

#if NORMALISED
/* OpenCV's arithmetic. The spread is (area * deviation) squared, and the norm 1 over its root.
 * Returns 0 for a window that is too flat to test. */
static inline int normalise(int64_t spread, sample *window)
{
    if (spread <= 0)
        return 0;
    window->norm = (float)(1 / sqrt((double)spread));
    return INNER_AREA * (double)window->norm < 1 / MIN_DEVIATION;
}
#endif

HOT int is_below(float value, float norm, float threshold) { return value * norm < threshold; }
#endif

#if WHOLE_WEIGHTS
typedef int32_t weighted, haar_total; /* so small that a float would hold every step exactly */
#else
typedef float weighted;
typedef volatile float haar_total; /* rounded at every step, never fused into a multiply-add */
#endif

HOT weighted weighted_sum(const rect_row *rect, sample window)
{
    haar_total term = rect_sum(window.sums + rect->origin, rect->across, rect->down);
    term = term * rect->weight;
    return term;
}

HOT int haar_is_below(const rect_row *rect, int count, sample window, threshold_type threshold)
{
    haar_total total = weighted_sum(rect, window);
    if (count > 1)
        total = total + weighted_sum(rect + 1, window);
    if (count > 2)
        total = total + weighted_sum(rect + 2, window);
    return is_below(total, window.norm, threshold);
}

static inline uint32_t lbp_code(const rect_row *cell, sample window)
{
    const int32_t across = cell->across, down = cell->down;
    const uint32_t *top = window.sums + cell->origin, *middle = top + down, *bottom = middle + down;
    const int32_t centre = rect_sum(middle + across, across, down);
#define BRIGHT(row, column) (uint32_t)(rect_sum(row + column * across, across, down) >= centre)
    return BRIGHT(top, 0) << 7 | BRIGHT(top, 1) << 6 | BRIGHT(top, 2) << 5 | BRIGHT(middle, 2) << 4 |
           BRIGHT(bottom, 2) << 3 | BRIGHT(bottom, 1) << 2 | BRIGHT(bottom, 0) << 1 |
           BRIGHT(middle, 0);
#undef BRIGHT
}

HOT int answer(const exact_tables *model, const node_row *node, sample window)
{
#if HAS_LBP
    if (!NORMALISED || node->kind == TEST_SET) {
        const uint32_t *set = model->sets + node->feature;
        return bit_at(set + 2, lbp_code(model->rects + set[0], window));
    }
#endif
    return haar_is_below(model->rects + node->feature, node->kind, window, node->threshold);
}
