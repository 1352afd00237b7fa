/* ---- A tile's integral images, in 16 bits, and its windows' deviations ------------------- */

/* The integrals wrap, yet a weighted sum of corners is right whenever that sum fits 16 bits. */
#define PLANE_ROWS (TILE_ROWS + WINDOW_HEIGHT)
#define TILE_PLANE (TILE_STRIDE * PLANE_ROWS)

/* A band is a column of windows, this many across. Its vectors are numbered row by row. */
#define BAND_WINDOWS 32
#define BAND_ACROSS (BAND_WINDOWS / LANES)
#define BAND_VECTORS (TILE_ROWS * BAND_ACROSS)

/* A row of pixels starts one early, so that its running sums are the integral's columns. */
typedef struct {
    resizer resize;
    uint16_t sums[(1 + HAS_TILTED) * TILE_PLANE + TILE_STRIDE]; /* upright, then tilted, then room to read on */
#if NORMALISED
    vec deviations[TILE_COLUMNS / BAND_WINDOWS][BAND_VECTORS + BAND_ACROSS]; /* times 256 */
    vec recent[WINDOW_HEIGHT - 1][ROW_VECTORS]; /* a ring of the last rows of pixels */
    wide squares[2][ROW_VECTORS]; /* down a window's inner rows: of each pair of columns, and of its second */
    uint32_t squares_before[2][TILE_STRIDE / 2 + 32]; /* totals of those left of even and odd columns */
#endif
#if HAS_TILTED
    uint16_t diagonals[2][TILE_STRIDE + PLANE_ROWS];
#endif
} planes;

INLINE wide even_lanes(vec v) { return (wide)v & 0xffff; }
INLINE wide odd_lanes(vec v) { return (wide)v >> 16; }

#if NORMALISED
INLINE void total_squares(planes *p, int32_t vectors, const int needs_odd)
{
    wide carry = {0};
    int32_t i;
    for (i = 0; i < vectors; i++) {
        const wide through = running_wide_sums(p->squares[0][i], &carry);
        store(p->squares_before[0] + i * (LANES / 2), (vec)(through - p->squares[0][i]));
        if (needs_odd)
            store(p->squares_before[1] + i * (LANES / 2), (vec)(through - p->squares[1][i]));
    }
}

/* Of the windows at columns x + odd, x + odd + 2 and so on of a row of the integral; x is even. */
INLINE wide wide_deviations(const planes *p, const uint16_t *row, int32_t x, const int odd)
{
    /* The inner pixels are summed in pieces that cannot overflow. */
    enum {
        WIDE = WINDOW_WIDTH - 2 < 257 ? WINDOW_WIDTH - 2 : 257, TALL = 257 / WIDE,
        RIGHT = WINDOW_WIDTH - 1, BOTTOM = WINDOW_HEIGHT - 1
    };
    const int first = 2 + odd, last = WINDOW_WIDTH + odd;
    const wide squares = (wide)load(p->squares_before[last & 1] + x / 2 + last / 2) -
                         (wide)load(p->squares_before[first & 1] + x / 2 + first / 2);
    wide sum = {0};
    real mean, variance;
    int32_t left, top;
    for (left = 1; left < RIGHT; left += WIDE) {
        const uint16_t *from = row + x + left, *to = row + x + smaller(left + WIDE, RIGHT);
        vec upper = load(to + TILE_STRIDE) - load(from + TILE_STRIDE);
        UNROLLED for (top = 1; top < BOTTOM; top += TALL) {
            const int32_t down = smaller(top + TALL, BOTTOM) * TILE_STRIDE;
            const vec lower = load(to + down) - load(from + down);
            sum += odd ? odd_lanes(lower - upper) : even_lanes(lower - upper);
            upper = lower;
        }
    }
    mean = __builtin_convertvector((signed_wide)sum, real) * (256.0f / INNER_AREA);
    variance = __builtin_convertvector((signed_wide)(squares >> 1), real) * (131072.0f / INNER_AREA) -
               mean * mean;
    variance = (real)((wide)variance & 0x7fffffff); /* if it is negative, that is by rounding */
    return (wide)__builtin_convertvector(square_root(variance) + 0.5f, signed_wide) & 0xffff;
}

INLINE void find_deviations(planes *p, const uint16_t *corner, int32_t y, int32_t columns, const int step)
{
    const uint16_t *row = corner + y * TILE_STRIDE;
    uint32_t i, x;
    for (i = x = 0; x < (uint32_t)columns; i++, x += (uint32_t)step * LANES) {
        const wide first = wide_deviations(p, row, (int32_t)x, 0);
        p->deviations[i / BAND_ACROSS][(uint32_t)y * BAND_ACROSS + i % BAND_ACROSS] =
            step == 2 ? narrow(first, wide_deviations(p, row, (int32_t)x + LANES, 0))
                      : (vec)(first | wide_deviations(p, row, (int32_t)x, 1) << 16);
    }
}
#endif

/* Resizes row y of the tile, which is `source` in the image, and adds it to every plane. */
INLINE void add_plane_row(planes *p, uint16_t *corner, const image_type *image, blend source, blend next,
                          int32_t y, const int needs_odd)
{
    const int32_t vectors = p->resize.vectors;
    const vec *above = blended_row(&p->resize, image, source.lower);
    const vec *below = source.share ? blended_row(&p->resize, image, source.upper) : above;
    uint16_t *sums = corner + y * TILE_STRIDE;
    vec carry = {0};
    int32_t i;
#if NORMALISED
    vec *entering = p->recent[y % (WINDOW_HEIGHT - 1)];
    const vec *leaving = p->recent[(y + 1) % (WINDOW_HEIGHT - 1)];
    const vec has_left = constant(y >= WINDOW_HEIGHT - 2 ? 0xffffffff : 0);
#endif
    for (i = 0; i < vectors; i++, sums += LANES) {
        const vec pixels = blend_rows(above[i], below[i], (uint16_t)source.share);
        store(sums + TILE_STRIDE, load(sums) + running_sums(pixels, &carry));
        if (VECTOR_BYTES > 16) { /* a row takes less time than memory does to answer */
            __builtin_prefetch(sums + 2 * TILE_STRIDE, 1);
            __builtin_prefetch(image_row(image, next.upper) + p->resize.columns[i * LANES].lower);
        }
#if NORMALISED
        {
            const vec gone = leaving[i] & has_left;
            entering[i] = pixels;
            p->squares[0][i] += pair_products(pixels - gone, pixels + gone);
            if (needs_odd)
                p->squares[1][i] += pair_products(pixels - gone, (pixels + gone) & constant(0xffff0000));
        }
#endif
#if HAS_TILTED
        { /* Each row widens a point's cone by the two diagonals that meet there. */
            uint16_t *rising = p->diagonals[0] + y + i * LANES, *falling = p->diagonals[1] + PLANE_ROWS - y + i * LANES;
            const vec up = load(rising) + pixels, down = load(falling);
            store(rising, up);
            store(falling, down + pixels);
            store(sums + TILE_PLANE + TILE_STRIDE, load(sums + TILE_PLANE) + up + down);
        }
#endif
    }
    (void)needs_odd;
}

INLINE void add_plane_rows(planes *p, uint16_t *corner, const image_type *image, const level *at, region origins,
                           const int step)
{
    const int needs_odd = step == 1 || WINDOW_WIDTH % 2;
    const int32_t height = origins.bottom - origins.top + WINDOW_HEIGHT - 1;
    const double pitch = pitch_of(image->height, at->height);
    blend source = blend_at(origins.top, pitch, image->height);
    int32_t y;
    for (y = 0; y < height; y++) {
        const blend next = blend_at(origins.top + y + 1, pitch, image->height); /* it takes long to come */
#if NORMALISED
        /* The row before was the last inner one of these windows. By now its stores have settled. */
        const int32_t top = y + 1 - WINDOW_HEIGHT;
        const int has_windows = top >= 0 && top % step == 0;
        if (has_windows)
            total_squares(p, p->resize.vectors, needs_odd);
#endif
        add_plane_row(p, corner, image, source, next, y, needs_odd);
#if NORMALISED
        if (has_windows)
            find_deviations(p, corner, top, origins.right - origins.left, step);
#endif
        source = next;
    }
}

/* Makes the planes of these windows, with the first one's corner at `place`. */
static void make_planes(planes *p, int32_t place, const image_type *image, const level *at, region origins)
{
    const int32_t vectors = parts_of(origins.right - origins.left + WINDOW_WIDTH, LANES);
    uint16_t *corner = p->sums + place;
    plan_resize(&p->resize, image, at, origins.left, vectors);
    memset(corner, 0, (size_t)vectors * sizeof(vec));
#if HAS_TILTED
    memset(corner + TILE_PLANE, 0, (size_t)vectors * sizeof(vec));
    memset(p->diagonals, 0, sizeof p->diagonals);
#endif
#if NORMALISED
    memset(p->squares, 0, sizeof p->squares);
#endif
    if (SPARSE || at->step == 2)
        add_plane_rows(p, corner, image, at, origins, 2);
    else
        add_plane_rows(p, corner, image, at, origins, 1);
}
