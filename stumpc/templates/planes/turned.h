/* ---- Rows of pixels of a turned window --------------------------------------------------- */

typedef struct {
    int64_t x, y; /* of the next row's first pixel */
    int32_t u, v, down_u, down_v; /* the steps to the next pixel, and to the next row */
    int32_t count, octave, width, height;
    int32_t rows; /* that have been made */
} turner;

/* For a window of `count` by `rows` pixels, from octaves whose first is of this width and height. */
static turner plan_turned_rows(pose at, int32_t count, int32_t rows, int32_t width, int32_t height)
{
    turner t;
    for (t.octave = 0; (uint64_t)(at.u * at.u) + (uint64_t)(at.v * at.v) >= 9 * ONE * ONE / 4; t.octave++)
        at.x >>= 1, at.y >>= 1, at.u >>= 1, at.v >>= 1;
    t.x = at.x + ((at.u * (1 - count) - at.v * (1 - rows)) >> 1) - ONE / 2 + ONE / 32;
    t.y = at.y + ((at.v * (1 - count) + at.u * (1 - rows)) >> 1) - ONE / 2 + ONE / 32;
    t.u = (int32_t)at.u, t.v = (int32_t)at.v;
    t.down_u = -t.v, t.down_v = t.u;
    t.count = count, t.rows = 0;
    t.width = halved(width, t.octave), t.height = halved(height, t.octave);
    return t;
}

/* The two pixels from this one on. The second is not read unless it has a share. */
INLINE uint16_t pixel_pair(const picture *p, int32_t plane, int32_t octave, const uint8_t *first, int32_t x,
                           int32_t y, int32_t has_second)
{
#if FIRST_KEPT_OCTAVE
    if (!plane && octave < FIRST_KEPT_OCTAVE)
        return (uint16_t)(grey_pixel(p, octave, x, y) | (has_second ? grey_pixel(p, octave, x + 1, y) << 8 : 0));
#endif
    (void)p, (void)plane, (void)octave, (void)x, (void)y;
    return (uint16_t)(first[0] | first[VECTOR_BYTES || has_second] << 8);
}

static void blend_turned_row(const turner *t, const picture *p, int32_t plane, uint16_t *to)
{
    const int32_t left = (int32_t)(t->x >> 12), top = (int32_t)(t->y >> 12); /* in sixteenths */
    const int32_t last_x = 16 * (t->width - 1), last_y = 16 * (t->height - 1);
    const int32_t stride = (int32_t)row_bytes(t->width), first_row = larger(smaller(top, last_y), 0) >> 4;
    const int is_kept = plane || t->octave >= FIRST_KEPT_OCTAVE;
    const uint8_t *row = is_kept ? p->octaves[plane][t->octave] + (size_t)first_row * (size_t)stride : NULL;
    const int32_t u = t->u, v = t->v, count = t->count;
    int32_t start, i;
    for (start = 0; start < count; start += LANES) {
        const int32_t x0 = (int32_t)(t->x & 4095) + start * u, y0 = (int32_t)(t->y & 4095) + start * v;
        int32_t xs[LANES], ys[LANES], upper[LANES], lower[LANES];
        uint16_t above[LANES] = {0}, below[LANES] = {0}, across[LANES], down[LANES];
        for (i = 0; i < LANES; i++) {
            xs[i] = larger(smaller(left + ((x0 + i * u) >> 12), last_x), 0);
            ys[i] = larger(smaller(top + ((y0 + i * v) >> 12), last_y), 0);
            upper[i] = ((ys[i] >> 4) - first_row) * stride + (xs[i] >> 4);
            lower[i] = upper[i] + (ys[i] & 15 ? stride : 0);
            across[i] = (uint16_t)(16 + 255 * (xs[i] & 15));
            down[i] = (uint16_t)(ys[i] & 15);
        }
        for (i = 0; i < smaller(LANES, count - start); i++) {
            above[i] = pixel_pair(p, plane, t->octave, row ? row + upper[i] : row, xs[i] >> 4, ys[i] >> 4, xs[i] & 15);
            below[i] = pixel_pair(p, plane, t->octave, row ? row + lower[i] : row, xs[i] >> 4, (ys[i] + 15) >> 4, xs[i] & 15);
        }
        store(to + start, (weigh_bytes(load(above), load(across)) * (16 - load(down)) +
                           weigh_bytes(load(below), load(across)) * load(down) + 128) >> 8);
    }
}

#define TURNED_PIXELS (LARGEST_CELL * (CROP_COLUMNS + 4) + 2 * LANES)

/* Rows that were made ahead of their turn. */
typedef uint16_t rows_ahead[VECTOR_BYTES == 64 ? 4 : 1][VECTOR_BYTES == 64 ? TURNED_PIXELS : 1];

#if VECTOR_BYTES == 64
INLINE signed_wide wide_clamped(signed_wide v, int32_t high)
{
    return (signed_wide)_mm512_min_epi32(_mm512_max_epi32((__m512i)v, _mm512_setzero_si512()), _mm512_set1_epi32(high));
}

/* The sources of 4x4 pixels lie within 8x8 pairs, which fit two vectors. One permutation then does
 * the work of 32 loads. */
static void blend_four_rows(const turner *t, const uint8_t *plane, rows_ahead to)
{
    const signed_wide across = {0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3}, down = {0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3};
    const uint8_t pair_places[16] = {0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7, 8};
    const int32_t u = t->u, v = t->v, last_x = 16 * (t->width - 1), last_y = 16 * (t->height - 1), last_row = t->height - 1;
    const int32_t left = (int32_t)(t->x >> 12), top = (int32_t)(t->y >> 12), stride = (int32_t)row_bytes(t->width), count = t->count;
    const int32_t least_x = 3 * (smaller(u, 0) + smaller(t->down_u, 0)), least_y = 3 * (smaller(v, 0) + smaller(t->down_v, 0));
    const signed_wide x_steps = across * u + down * t->down_u, y_steps = across * v + down * t->down_v;
    const vec pairing = repeat_block(pair_places);
    int32_t x = (int32_t)(t->x & 4095), y = (int32_t)(t->y & 4095), start, i;
    for (start = 0; start < count; start += 4, x += 4 * u, y += 4 * v) {
        const signed_wide xs = wide_clamped(left + ((x + x_steps) >> 12), last_x), ys = wide_clamped(top + ((y + y_steps) >> 12), last_y);
        const int32_t column = larger(smaller(left + ((x + least_x) >> 12), last_x), 0) >> 4;
        const int32_t row = larger(smaller(top + ((y + least_y) >> 12), last_y), 0) >> 4;
        const uint8_t *corner = plane + (size_t)row * (size_t)stride + column;
        const signed_wide place = 8 * (ys >> 4) + (xs >> 4) - (8 * row + column), further = (xs & 15) * 255 + 16, lower = ys & 15;
        int32_t starts[8];
        uint16_t blended[16];
        vec pairs;
        UNROLLED for (i = 0; i < 8; i++)
            starts[i] = smaller(i, last_row - row) * stride;
        pairs = (vec)_mm512_permutex2var_epi16((__m512i)pick_bytes(load_blocks(corner, starts), pairing), (__m512i)(place | (place + 8) << 16),
                                               (__m512i)pick_bytes(load_blocks(corner, starts + 4), pairing));
        pairs = (vec)_mm512_madd_epi16((__m512i)weigh_bytes(pairs, (vec)(further | further << 16)), (__m512i)((16 - lower) | lower << 16));
        _mm256_storeu_si256((__m256i *)(void *)blended, _mm512_cvtepi32_epi16((__m512i)(((wide)pairs + 128) >> 8)));
        UNROLLED for (i = 0; i < 4; i++)
            memcpy(to[i] + start, blended + 4 * i, 8);
    }
}
#endif

static void turned_row(const turner *t, const picture *p, int32_t plane, rows_ahead ahead, uint16_t *to)
{
#if VECTOR_BYTES == 64
    const int32_t wide_step = larger(t->u, -t->u) + larger(t->down_u, -t->down_u);
    const int32_t high_step = larger(t->v, -t->v) + larger(t->down_v, -t->down_v);
    int32_t x;
    if (3 * larger(wide_step, high_step) < 6 * ONE - ONE / 8) {
        if (t->rows % 4 == 0)
            blend_four_rows(t, p->octaves[plane][t->octave], ahead);
        for (x = 0; x < t->count; x += LANES)
            store(to + x, load(ahead[t->rows % 4] + x));
        return;
    }
#endif
    (void)ahead;
    blend_turned_row(t, p, plane, to);
}

static inline void next_turned_row(turner *t) { t->x += t->down_u, t->y += t->down_v, t->rows++; }
