/* ---- Rows of pixels of a turned window --------------------------------------------------- */

/* A window's centre, and the step in the frame for one of its pixels to the right. */
typedef struct {
    int64_t x, y, u, v;
} pose;

typedef struct {
    int64_t x, y; /* of the next row's first pixel */
    int32_t u, v, down_u, down_v; /* the steps to the next pixel, and to the next row */
    int32_t count, octave, width, height;
} turner;

/* For a window of `count` by `rows` pixels, from octaves whose first is of this width and height. */
static turner plan_turned_rows(pose at, int32_t count, int32_t rows, int32_t width, int32_t height)
{
    turner t;
    for (t.octave = 0; at.u * at.u + at.v * at.v >= 9 * ONE * ONE / 4; t.octave++)
        at.x >>= 1, at.y >>= 1, at.u >>= 1, at.v >>= 1;
    t.x = at.x + ((at.u * (1 - count) - at.v * (1 - rows)) >> 1) - ONE / 2 + ONE / 32;
    t.y = at.y + ((at.v * (1 - count) + at.u * (1 - rows)) >> 1) - ONE / 2 + ONE / 32;
    t.u = (int32_t)at.u, t.v = (int32_t)at.v;
    t.down_u = -t.v, t.down_v = t.u;
    t.count = count;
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

#define PIXELS_AT_ONCE (VECTOR_BYTES ? 8 : 1)

static void turned_row(const turner *t, const picture *p, int32_t plane, uint16_t *to)
{
    const int32_t left = (int32_t)(t->x >> 12), top = (int32_t)(t->y >> 12); /* in sixteenths */
    const int32_t last_x = 16 * (t->width - 1), last_y = 16 * (t->height - 1);
    const int32_t stride = (int32_t)row_bytes(t->width), first_row = larger(smaller(top, last_y), 0) >> 4;
    const int is_kept = plane || t->octave >= FIRST_KEPT_OCTAVE;
    const uint8_t *row = is_kept ? p->octaves[plane][t->octave] + (size_t)first_row * (size_t)stride : NULL;
    const int32_t u = t->u, v = t->v, count = t->count;
    int32_t start, block, i, k;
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
        for (block = 0; block < smaller(LANES, count - start); block += PIXELS_AT_ONCE) {
            UNROLLED for (k = 0; k < PIXELS_AT_ONCE; k++) {
                i = block + k;
                above[i] = pixel_pair(p, plane, t->octave, row ? row + upper[i] : row, xs[i] >> 4, ys[i] >> 4, xs[i] & 15);
                below[i] = pixel_pair(p, plane, t->octave, row ? row + lower[i] : row, xs[i] >> 4, (ys[i] + 15) >> 4, xs[i] & 15);
            }
        }
        store(to + start, (weigh_bytes(load(above), load(across)) * (16 - load(down)) +
                           weigh_bytes(load(below), load(across)) * load(down) + 128) >> 8);
    }
}

static inline void next_turned_row(turner *t) { t->x += t->down_u, t->y += t->down_v; }
