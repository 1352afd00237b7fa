/* ---- A block: exact integral images of a small part of one level ------------------------- */

#define BLOCK_PLANE (BLOCK_STRIDE * (BLOCK_ROWS + WINDOW_HEIGHT))
#define BLOCK_MARGIN (BLOCK_STRIDE - BLOCK_COLUMNS - WINDOW_WIDTH) /* room to look back along rows */
#define INNER_AREA ((WINDOW_WIDTH - 2) * (WINDOW_HEIGHT - 2))
#define FLAT_SCORE (-1e30)

/* Window origins from (left, top) up to but not including (right, bottom). */
typedef struct {
    int32_t left, top, right, bottom;
} region;

typedef struct {
    region holds;
    uint32_t sums[(1 + HAS_TILTED) * BLOCK_PLANE]; /* upright, then tilted */
    uint32_t squares[NORMALISED ? BLOCK_PLANE : 1];
    uint32_t diagonals[2][HAS_TILTED ? BLOCK_STRIDE + BLOCK_ROWS + WINDOW_HEIGHT : 1];
    blend columns[BLOCK_STRIDE];
    uint8_t pixels[BLOCK_STRIDE];
} block;

static void start_block(block *b, int32_t width)
{
    const size_t bytes = (size_t)(width + 1) * sizeof(uint32_t);
    memset(b->sums, 0, bytes);
#if NORMALISED
    memset(b->squares, 0, bytes);
#endif
#if HAS_TILTED
    memset(b->sums + BLOCK_PLANE, 0, bytes);
    memset(b->diagonals, 0, sizeof b->diagonals);
#endif
}

static void add_block_row(block *b, int32_t y, const uint8_t *pixels, int32_t width)
{
    const int32_t row = (y + 1) * BLOCK_STRIDE;
    uint32_t *sums = b->sums + row, sum = 0;
    int32_t x;
    sums[0] = 0;
    for (x = 0; x < width; x++)
        sums[x + 1] = sums[x + 1 - BLOCK_STRIDE] + (sum += pixels[x]);
#if NORMALISED
    sums = b->squares + row;
    sums[0] = sum = 0;
    for (x = 0; x < width; x++)
        sums[x + 1] = sums[x + 1 - BLOCK_STRIDE] + (sum += (uint32_t)pixels[x] * pixels[x]);
#endif
#if HAS_TILTED
    /* Each row widens a point's cone by the two diagonals that meet there. */
    sums = b->sums + BLOCK_PLANE + row;
    for (x = 0; x <= width; x++) {
        const uint32_t pixel = x ? pixels[x - 1] : 0;
        uint32_t *rising = b->diagonals[0] + x + y;
        uint32_t *falling = b->diagonals[1] + x - y + BLOCK_ROWS + WINDOW_HEIGHT;
        sums[x] = sums[x - BLOCK_STRIDE] + (*rising += pixel) + *falling;
        *falling += pixel;
    }
#endif
}

static void load_block(block *b, const image_type *image, const level *at, region origins)
{
    const int32_t width = origins.right - origins.left + WINDOW_WIDTH - 1;
    const int32_t height = origins.bottom - origins.top + WINDOW_HEIGHT - 1;
    int32_t y;
    b->holds = origins;
    plan_columns(image, at, origins.left, width, b->columns);
    start_block(b, width);
    for (y = 0; y < height; y++) {
        resize_row(image, at, origins.top + y, b->columns, width, b->pixels);
        add_block_row(b, y, b->pixels, width);
    }
}

/* Returns 0 for a window that is too flat to test. */
static inline int open_window(const block *b, int32_t x, int32_t y, sample *window)
{
    const int32_t corner = (y - b->holds.top) * BLOCK_STRIDE + x - b->holds.left;
    window->sums = b->sums + corner;
    window->norm = 1;
#if NORMALISED
    {
        const int32_t inner = corner + BLOCK_STRIDE + 1;
        const int32_t across = WINDOW_WIDTH - 2, down = (WINDOW_HEIGHT - 2) * BLOCK_STRIDE;
        const int64_t sum = rect_sum(b->sums + inner, across, down);
        const int64_t squares = (uint32_t)rect_sum(b->squares + inner, across, down);
        const int64_t spread = INNER_AREA * squares - sum * sum;
        if (spread <= 0)
            return 0;
        window->norm = (float)(1 / sqrt((double)spread));
        return INNER_AREA * (double)window->norm < 1 / MIN_DEVIATION;
    }
#else
    return 1;
#endif
}

static int accepts_patch(const exact_tables *model, block *b, const uint8_t *pixels,
                         ptrdiff_t stride, purpose why, verdict *out)
{
    sample window;
    int32_t y;
    b->holds.left = b->holds.top = 0;
    start_block(b, WINDOW_WIDTH);
    for (y = 0; y < WINDOW_HEIGHT; y++)
        add_block_row(b, y, pixels + y * stride, WINDOW_WIDTH);
    if (open_window(b, 0, 0, &window))
        return accepts(model, window, why, out);
    memset(out, 0, sizeof *out);
    out->total = FLAT_SCORE;
    return 0;
}
