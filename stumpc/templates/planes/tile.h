/* ---- A tile's integral images, in 16 bits, and its windows' deviations ------------------- */

/* The integrals wrap, yet a weighted sum of corners is right whenever that sum fits 16 bits. */
#define PLANE_ROWS (TILE_ROWS + WINDOW_HEIGHT)
#define TILE_PLANE (TILE_STRIDE * PLANE_ROWS)

/* A load that straddles two cache lines costs double. So the planes are copied into strips, each
 * row of which holds a vector of columns and then the next: any load starts in the first half of
 * some strip. Where windows are two pixels apart, the even columns come before the odd ones. */
typedef vec strip[PLANE_ROWS][2];

typedef struct {
    resizer resize;
    strip strips[(1 + HAS_TILTED) * ROW_VECTORS];
    uint16_t plain[(1 + HAS_TILTED) * TILE_PLANE]; /* upright, then tilted */
    uint16_t pixels[LANES + TILE_STRIDE];
    uint16_t diagonals[2][TILE_STRIDE + PLANE_ROWS];
#if NORMALISED
    vec squares[WINDOW_HEIGHT][ROW_VECTORS]; /* a ring of the last rows of squared pixels */
    wide column_squares[2][ROW_VECTORS];     /* their totals over a window's inner rows */
    uint32_t squares_before[2][TILE_STRIDE / 2]; /* totals of those left of even and odd columns */
#endif
} planes;

INLINE wide even_lanes(vec v) { return (wide)v & 0xffff; }
INLINE wide odd_lanes(vec v) { return (wide)v >> 16; }

/* The bytes from a window's corner in the strips to its point (x, y) of a plane. */
static inline uint32_t strip_offset(uint32_t x, uint32_t y, uint32_t plane, int32_t step)
{
    const uint32_t column = step == 1 ? x : x / 2 + x % 2 * TILE_STRIDE / 2;
    return (plane * ROW_VECTORS + column / LANES) * (uint32_t)sizeof(strip) +
           y * 2 * VECTOR_BYTES + column % LANES * 2;
}

/* A strip's second half is the next one's first; no window reads past the last. */
INLINE void fill_strips(strip *strips, int32_t i, int32_t y, vec columns)
{
    strips[i ? i - 1 : 0][y][1] = strips[i][y][0] = columns;
}

static void copy_to_strips(planes *p, int32_t y, int32_t step)
{
    const int32_t vectors = p->resize.vectors;
    int32_t plane, i;
    for (plane = 0; plane <= HAS_TILTED; plane++) {
        const uint16_t *row = p->plain + plane * TILE_PLANE + y * TILE_STRIDE;
        strip *strips = p->strips + plane * ROW_VECTORS;
        for (i = 0; step == 1 && i < vectors; i++)
            fill_strips(strips, i, y, load(row + i * LANES));
        for (i = 0; step == 2 && 2 * i < vectors; i++) {
            const vec a = load(row + 2 * i * LANES), b = load(row + (2 * i + 1) * LANES);
            fill_strips(strips, i, y, narrow(even_lanes(a), even_lanes(b)));
            fill_strips(strips + ROW_VECTORS / 2, i, y, narrow(odd_lanes(a), odd_lanes(b)));
        }
    }
}

static void start_planes(planes *p, const image_type *image, const level *at, region origins)
{
    const int32_t width = origins.right - origins.left + WINDOW_WIDTH;
    plan_resize(&p->resize, image, at, origins.left, parts_of(width, LANES));
    memset(p->plain, 0, 2 * TILE_STRIDE);
#if HAS_TILTED
    memset(p->plain + TILE_PLANE, 0, 2 * TILE_STRIDE);
    memset(p->diagonals, 0, sizeof p->diagonals);
    p->pixels[LANES - 1] = 0;
#endif
#if NORMALISED
    memset(p->column_squares, 0, sizeof p->column_squares);
#endif
    copy_to_strips(p, 0, at->step);
}

/* Each row widens a point's cone by the two diagonals that meet there. */
static void add_tilted_row(planes *p, int32_t y, int32_t vectors)
{
    uint16_t *rising = p->diagonals[0] + y, *falling = p->diagonals[1] + PLANE_ROWS - y;
    uint16_t *above = p->plain + (HAS_TILTED * TILE_PLANE + y * TILE_STRIDE);
    int32_t x;
    for (x = 0; x < vectors * LANES; x += LANES) {
        const vec pixels = load(p->pixels + LANES - 1 + x);
        const vec up = load(rising + x) + pixels, down = load(falling + x);
        store(rising + x, up);
        store(falling + x, down + pixels);
        store(above + TILE_STRIDE + x, load(above + x) + up + down);
    }
}

#if NORMALISED
/* Moves the column totals to the window whose last row is y. */
static void slide_squares(planes *p, int32_t y, int32_t vectors)
{
    const vec *entering = p->squares[(y - 1) % WINDOW_HEIGHT];
    const vec *leaving = p->squares[(y + 1) % WINDOW_HEIGHT];
    const vec present = constant(y >= WINDOW_HEIGHT ? 0xffffffff : 0);
    int32_t i;
    for (i = 0; i < vectors; i++) {
        const vec gone = leaving[i] & present;
        p->column_squares[0][i] += even_lanes(entering[i]) - even_lanes(gone);
        p->column_squares[1][i] += odd_lanes(entering[i]) - odd_lanes(gone);
    }
}

static void total_squares(planes *p)
{
    const int32_t vectors = p->resize.vectors;
    wide carry = {0};
    int32_t i;
    for (i = 0; i < vectors; i++) {
        const wide even = p->column_squares[0][i], odd = p->column_squares[1][i];
        const wide before_odd = running_wide_sums(even + odd, &carry) - odd;
        store(p->squares_before[0] + i * (LANES / 2), (vec)(before_odd - even));
        store(p->squares_before[1] + i * (LANES / 2), (vec)before_odd);
    }
}

/* 256 times the deviation of the windows at columns x + odd, x + odd + 2 and so on; x is even. */
INLINE wide wide_deviations(const planes *p, int32_t x, int32_t y, const int odd)
{
    /* The inner pixels are summed in pieces that cannot overflow. */
    enum {
        WIDE = WINDOW_WIDTH - 2 < 257 ? WINDOW_WIDTH - 2 : 257, TALL = 257 / WIDE,
        RIGHT = WINDOW_WIDTH - 1, BOTTOM = WINDOW_HEIGHT - 1
    };
    const uint16_t *window = p->plain + y * TILE_STRIDE + x;
    const int first = 1 + odd, last = RIGHT + odd;
    const wide squares = (wide)load(p->squares_before[last & 1] + (x + last) / 2) -
                         (wide)load(p->squares_before[first & 1] + (x + first) / 2);
    wide sum = {0};
    real mean, variance;
    int32_t left, top;
    for (left = 1; left < RIGHT; left += WIDE) {
        const uint16_t *from = window + left, *to = window + smaller(left + WIDE, RIGHT);
        vec upper = load(to + TILE_STRIDE) - load(from + TILE_STRIDE);
        for (top = 1; top < BOTTOM; top += TALL) {
            const int32_t row = smaller(top + TALL, BOTTOM) * TILE_STRIDE;
            const vec lower = load(to + row) - load(from + row);
            sum += odd ? odd_lanes(lower - upper) : even_lanes(lower - upper);
            upper = lower;
        }
    }
    mean = __builtin_convertvector((signed_wide)sum, real) * (256.0f / INNER_AREA);
    variance = __builtin_convertvector((signed_wide)(squares >> 1), real) * (131072.0f / INNER_AREA) -
               mean * mean;
    variance = (real)((signed_wide)variance & (variance > 0));
    return (wide)__builtin_convertvector(square_root(variance) + 0.5f, signed_wide) & 0xffff;
}

INLINE vec deviations(const planes *p, int32_t x, int32_t y, int32_t step)
{
    const wide first = wide_deviations(p, x, y, 0);
    if (step == 2)
        return narrow(first, wide_deviations(p, x + LANES, y, 0));
    return (vec)(first | wide_deviations(p, x, y, 1) << 16);
}
#endif

/* Resizes row y of the tile, which is `source` in the image, and adds it to every plane. */
static void add_plane_row(planes *p, const image_type *image, blend source, int32_t y, int32_t step)
{
    const int32_t vectors = p->resize.vectors, row = (y + 1) * TILE_STRIDE;
    const vec *above = blended_row(&p->resize, image, source.lower);
    const vec *below = source.share ? blended_row(&p->resize, image, source.upper) : above;
    vec carry = {0};
    int32_t i;
    for (i = 0; i < vectors; i++) {
        const vec pixels = blend_rows(above[i], below[i], (uint16_t)source.share);
        uint16_t *sums = p->plain + row + i * LANES;
        store(sums, load(sums - TILE_STRIDE) + running_sums(pixels, &carry) - pixels);
        if (HAS_TILTED)
            store(p->pixels + (i + 1) * LANES, pixels);
#if NORMALISED
        p->squares[y % WINDOW_HEIGHT][i] = pixels * pixels;
#endif
    }
#if NORMALISED
    if (y >= 2)
        slide_squares(p, y, vectors);
#endif
    if (HAS_TILTED)
        add_tilted_row(p, y, vectors);
    copy_to_strips(p, y + 1, step);
}
