/* ---- The library's functions for windows ------------------------------------------------- */

#define PATCH_BYTES (WINDOW_WIDTH * WINDOW_HEIGHT)
#define TILE_WINDOWS (2 * MOST_COLUMNS * MOST_ROWS + 32 + HAS_COARSE * 128 * 128) /* the hits of one tile, and of those that wait */

static void classify(const void *const *tables, const void *samples, size_t count, int why,
                     void *workspace, void *results)
{
    block *exact = &scan_memory_in(workspace)->exact;
    size_t i;
    for (i = 0; i < count; i++) {
        const uint8_t *pixels = (const uint8_t *)samples + i * PATCH_BYTES;
        verdict found;
        const int yes = accepts_patch(tables[0], exact, pixels, WINDOW_WIDTH, (purpose)why, &found);
        report(results, i, why, yes, &found);
    }
}

/* Returns 0, to be called again, when another tile's hits might not fit. */
static int scan(const void *const *tables, const void *image, const void *options, int64_t *counter,
                void *workspace, void *hits, size_t capacity, size_t *count)
{
    scanner s = open_scanner(tables[0], image, hits, capacity);
    const int done = scan_tiles(&s, tables[1], options, scan_memory_in(workspace), counter,
                                capacity - TILE_WINDOWS);
    *count = s.count;
    return done;
}

#if HAS_COARSE
static int scan_pass(const void *given, const void *const *tables, const void *image, const void *options,
                     int64_t *counter, void *workspace, void *hits, size_t capacity, size_t *count)
{
    const coarse_pass *pass = given;
    scanner s = open_scanner(tables[0], image, hits, capacity);
    const int done = (pass->seeds ? scan_near_seeds : find_seeds)(&s, tables[1], options, pass, scan_memory_in(workspace),
                                                                  counter, capacity - TILE_WINDOWS);
    *count = s.count;
    return done;
}
#endif

static int32_t finish(void *hits, int32_t count, const void *image, const void *options)
{
    return finish_hits(hits, count, image, options);
}

static size_t list_levels(const void *image, const void *options, void *levels, size_t capacity)
{
    pyramid from = open_pyramid(image, options);
    level at;
    size_t count;
    for (count = 0; next_level(&from, &at); count++)
        if (count < capacity)
            ((level *)levels)[count] = at;
    return count;
}

static void resize_row(const image_type *image, const level *at, int32_t row, const blend *columns,
                       int32_t count, uint8_t *pixels)
{
    const blend y = blend_at(row, pitch_of(image->height, at->height), image->height);
    const uint8_t *above = image_row(image, y.lower), *below = image_row(image, y.upper);
    int32_t x;
    for (x = 0; x < count; x++) {
        const int32_t top = blend_pair(above, columns[x]), bottom = blend_pair(below, columns[x]);
        pixels[x] = (uint8_t)((256 * top + y.share * (bottom - top) + 32768) >> 16);
    }
}

static void cut_patches(const void *image, const void *levels, const void *hits, size_t count,
                        void *patches)
{
    const hit *h = hits;
    uint8_t *pixels = patches;
    blend columns[WINDOW_WIDTH];
    int32_t y;
    for (; count; count--, h++) {
        const level *at = (const level *)levels + h->level;
        plan_columns(image, at, h->column, WINDOW_WIDTH, columns);
        for (y = 0; y < WINDOW_HEIGHT; y++, pixels += WINDOW_WIDTH)
            resize_row(image, at, h->row + y, columns, WINDOW_WIDTH, pixels);
    }
}

/* OpenCV's weights. The image points at the first red value; green and blue follow by a stride. */
static inline void grey_row(const uint8_t *restrict red, ptrdiff_t pixel, ptrdiff_t channel,
                            int32_t width, uint8_t *restrict grey)
{
    int32_t x;
    for (x = 0; x < width; x++, red += pixel)
        grey[x] = (uint8_t)((9798 * red[0] + 19235 * red[channel] + 3735 * red[2 * channel] + 16384) >> 15);
}

static void make_grey(const void *colour, ptrdiff_t pixel_stride, ptrdiff_t channel_stride, void *grey)
{
    const image_type *image = colour;
    int32_t y;
    for (y = 0; y < image->height; y++)
        grey_row(image_row(image, y), pixel_stride, channel_stride, image->width,
                 (uint8_t *)grey + (size_t)y * (size_t)image->width);
}

#define PLAIN_KERNELS \
    VECTOR_BYTES, SCAN_BYTES, TILE_WINDOWS, classify, scan, finish, list_levels, cut_patches, make_grey
#if HAS_COARSE
#define KERNELS PLAIN_KERNELS, .scan_pass = scan_pass
#else
#define KERNELS PLAIN_KERNELS
#endif
