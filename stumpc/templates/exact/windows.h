/* ---- Tests on an image window, in OpenCV's arithmetic ------------------------------------ */

typedef struct {
    const uint32_t *sums; /* the integral image at the window's top-left corner */
    float norm;           /* 1 / (area * deviation) */
} sample;

static inline int32_t rect_sum(const uint32_t *corner, int32_t across, int32_t down)
{
    return (int32_t)(corner[0] - corner[across] - corner[down] + corner[across + down]);
}

#if WHOLE_WEIGHTS
typedef int32_t haar_total; /* so small that a float would hold every step exactly */
#else
typedef volatile float haar_total; /* rounded at every step, never fused into a multiply-add */
#endif

static inline float haar_value(const rect_row *rect, int count, sample window)
{
    haar_total total = 0, term;
    int i;
    for (i = 0; i < 3 && i < count; i++, rect++) {
        term = rect_sum(window.sums + rect->origin, rect->across, rect->down);
        term = term * rect->weight;
        total = total + term;
    }
    return (float)total * window.norm;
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

static inline int answer(const exact_tables *model, const node_row *node, sample window)
{
    if (HAS_LBP && (!HAS_HAAR || node->kind == TEST_SET)) {
        const uint32_t *set = model->sets + node->feature;
        return bit_at(set + 2, lbp_code(model->rects + set[0], window));
    }
    return haar_value(model->rects + node->feature, node->kind, window) < node->threshold;
}
