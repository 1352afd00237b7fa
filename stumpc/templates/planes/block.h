/* ---- A block: exact integral images of a small part of one level ------------------------- */

#define BLOCK_PLANE (BLOCK_STRIDE * (BLOCK_ROWS + WINDOW_HEIGHT))
#define BLOCK_LINE ((BLOCK_STRIDE + 15) / 16 * 16)
#define BLOCK_MARGIN (BLOCK_STRIDE - BLOCK_COLUMNS - WINDOW_WIDTH) /* room to look back along rows */

/* Window origins from (left, top) up to but not including (right, bottom). */
typedef struct {
    int32_t left, top, right, bottom;
} region;

typedef struct {
    region holds;
    uint32_t sums[(1 + HAS_TILTED) * BLOCK_PLANE]; /* upright, then tilted */
#if NORMALISED
    uint32_t squares[BLOCK_PLANE];
#endif
#if HAS_TILTED
    uint32_t diagonals[2][BLOCK_STRIDE + BLOCK_ROWS + WINDOW_HEIGHT];
#endif
    blend columns[BLOCK_STRIDE];
    int32_t line_rows[2]; /* the source rows in `lines`: an even one and an odd one */
    uint16_t lines[2][BLOCK_LINE];
    uint8_t pixels[BLOCK_LINE];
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
#if NORMALISED
    uint32_t *squares = b->squares + row, square = 0;
    squares[0] = 0;
#endif
    sums[0] = 0;
    for (x = 0; x < width; x++) {
        const uint32_t pixel = pixels[x];
        sums[x + 1] = sums[x + 1 - BLOCK_STRIDE] + (sum += pixel);
#if NORMALISED
        squares[x + 1] = squares[x + 1 - BLOCK_STRIDE] + (square += pixel * pixel);
#endif
    }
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

/* A source row, resized across. Each is kept, since the next resized row often needs it too. */
static const uint16_t *block_line(block *b, const image_type *image, int32_t row, int32_t width)
{
    const uint8_t *source = image_row(image, row);
    uint16_t *line = b->lines[row & 1];
    int32_t x;
    if (b->line_rows[row & 1] != row)
        for (x = 0; x < width; x++)
            line[x] = (uint16_t)blend_pair(source, b->columns[x]);
    b->line_rows[row & 1] = row;
    return line;
}

/* Runs of a fixed length are what a compiler turns into vectors unasked. */
static void blend_lines(const uint16_t *restrict above, const uint16_t *restrict below, uint16_t share,
                        int32_t width, uint8_t *restrict pixels)
{
    const uint16_t rest = (uint16_t)(256 - share);
    int x;
    for (; width > 0; width -= 16, above += 16, below += 16, pixels += 16)
        for (x = 0; x < 16; x++)
            pixels[x] = (uint8_t)(((uint32_t)above[x] * rest + (uint32_t)below[x] * share + 32768) >> 16);
}

static void load_block(block *b, const image_type *image, const level *at, region origins)
{
    const int32_t width = origins.right - origins.left + WINDOW_WIDTH - 1;
    const int32_t height = origins.bottom - origins.top + WINDOW_HEIGHT - 1;
    const pitch_type pitch = pitch_of(image->height, at->height);
    int32_t y;
    b->holds = origins;
    b->line_rows[0] = b->line_rows[1] = -1;
    memset(b->lines, 0, sizeof b->lines);
    plan_columns(image, at, origins.left, width, b->columns);
    start_block(b, width);
    for (y = 0; y < height; y++) {
        const blend rows = blend_at(origins.top + y, pitch, image->height);
        const uint16_t *above = block_line(b, image, rows.lower, width);
        blend_lines(above, block_line(b, image, rows.upper, width), (uint16_t)rows.share, width, b->pixels);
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
        return normalise(spread, window);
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
