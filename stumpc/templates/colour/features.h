/* ---- The features of a line of pixels, a chunk at a time ------------------------------- */

#define CHUNK 32 /* loops of this fixed length become vector code */
#if !defined(__clang__) && __GNUC__ >= 8 /* which otherwise keeps the sums in memory */
#define EACH_OF_CHUNK(i) _Pragma("GCC unroll 4") for (i = 0; i < CHUNK; i++)
#else
#define EACH_OF_CHUNK(i) for (i = 0; i < CHUNK; i++)
#endif

#define STRIP 256
#define CHUNKS(count) (((count) + CHUNK - 1) / CHUNK * CHUNK)
#define SPAN (STRIP + CHUNKS(WINDOW_WIDTH - 1))

/* Grey has a channel stride of 0, and BGR one of -1 from its red value. */
typedef struct {
    const uint8_t *red;
    int32_t width, height;
    ptrdiff_t stride, pixel_stride, channel_stride;
} colour_pixels;

typedef struct {
    int16_t lines[WINDOW_HEIGHT][3][SPAN]; /* the window's lines, as a ring */
    int16_t down[3][SPAN];                 /* their totals */
    int32_t sums[PASSES][SPAN];
    float values[COLUMNS][STRIP + 16]; /* padded, so that columns fall in different cache sets */
    uint32_t has_sums[PASSES], has_values[COLUMNS]; /* a bit for each chunk of the line */
#if HAS_EXITS
    int32_t totals[STRIP];
    double scores[STRIP];
#endif
    char rows[ROWS_BYTES];
} strip;

#define STRIP_BYTES (64 + sizeof(strip))

static inline strip *strip_in(void *workspace)
{
    return (strip *)(void *)((char *)workspace + (0 - (uintptr_t)workspace) % 64);
}

/* Whole chunks are read, and must hold nothing that could overflow. */
static inline void clear_strip(strip *s) { memset(s, 0, offsetof(strip, rows)); }

static inline ptrdiff_t within(ptrdiff_t place, int32_t size)
{
    return place < 0 ? 0 : place < size ? place : size - 1;
}

/* Line `y` of the windows around `count` pixels from `left`. The image's edges repeat outward. */
static void read_line(colour_pixels image, int32_t left, int32_t count, ptrdiff_t y, int16_t (*line)[SPAN])
{
    const uint8_t *start = image.red + within(y, image.height) * image.stride;
    const ptrdiff_t first = (ptrdiff_t)left - WINDOW_WIDTH / 2;
    int32_t x = 0, i, channel;
    while (x < count + WINDOW_WIDTH - 1) {
        const uint8_t *pixel = start + within(first + x, image.width) * image.pixel_stride;
        const int packed = image.pixel_stride == 3 && image.channel_stride * image.channel_stride == 1;
        if (packed && first + x >= 0 && first + x + CHUNK <= image.width && x + CHUNK <= SPAN) {
            const int red = image.channel_stride < 0 ? 2 : 0;
            uint8_t bytes[3 * CHUNK];
            int16_t parted[3][CHUNK];
            memcpy(bytes, pixel - red, sizeof bytes);
            for (i = 0; i < CHUNK; i++)
                parted[0][i] = bytes[3 * i], parted[1][i] = bytes[3 * i + 1], parted[2][i] = bytes[3 * i + 2];
            for (channel = 0; channel < 3; channel++)
                memcpy(line[red ? 2 - channel : channel] + x, parted[channel], sizeof *parted);
            x += CHUNK;
        } else {
            for (channel = 0; channel < 3; channel++)
                line[channel][x] = pixel[channel * image.channel_stride];
            x++;
        }
    }
}

/* Puts it in the place of the oldest line of the ring. */
static void load_line(colour_pixels image, int32_t left, int32_t count, ptrdiff_t y, strip *s, int32_t place)
{
    int16_t oldest[3][SPAN];
    int32_t channel, x, i;
    memcpy(oldest, s->lines[place], sizeof oldest);
    read_line(image, left, count, y, s->lines[place]);
    for (channel = 0; channel < 3; channel++)
        for (x = 0; x < count + WINDOW_WIDTH - 1; x += CHUNK)
            EACH_OF_CHUNK(i)
                s->down[channel][x + i] += (int16_t)(s->lines[place][channel][x + i] - oldest[channel][x + i]);
}

/* A cosine is the same, or for an odd frequency opposite, at places that mirror each other. So
 * both passes first fold the window in half. */
static void pass_down(strip *s, int32_t top, const dct_row *dct, uint32_t chunks)
{
    const int8_t *cosines = DOWN + dct->v * WINDOW_HEIGHT;
    const int16_t flip = (int16_t)-(dct->v & 1);
    int32_t x, y, i;
    for (x = 0; chunks; x += CHUNK, chunks >>= 1) {
        int32_t sums[CHUNK] = {0};
        if (!(chunks & 1))
            continue;
        if (!dct->v) /* the cosine is flat */
            EACH_OF_CHUNK(i)
                sums[i] = DCT_UNIT * s->down[dct->channel][x + i];
        for (y = 0; dct->v && y <= WINDOW_HEIGHT / 2; y++) {
            const int16_t *upper = s->lines[(top + y) % WINDOW_HEIGHT][dct->channel] + x;
            const int16_t *lower = s->lines[(top + WINDOW_HEIGHT - 1 - y) % WINDOW_HEIGHT][dct->channel] + x;
            const int16_t weight = (int16_t)(y < WINDOW_HEIGHT / 2 ? cosines[y] : cosines[y] / 2);
            EACH_OF_CHUNK(i)
                sums[i] += (int16_t)(weight * (int16_t)(upper[i] + (lower[i] ^ flip) - flip));
        }
        memcpy(s->sums[dct->pass] + x, sums, sizeof sums);
    }
}

static void pass_across(const int32_t *restrict line, const dct_row *dct, uint32_t chunks, float *restrict values)
{
    const int8_t *cosines = ACROSS + dct->u * WINDOW_WIDTH;
    const int32_t flip = -(dct->u & 1);
    int32_t k, i;
    for (; chunks; chunks >>= 1, line += CHUNK, values += CHUNK) {
        int32_t sums[CHUNK] = {0};
        if (!(chunks & 1))
            continue;
        for (k = 0; k <= WINDOW_WIDTH / 2; k++) {
            const int32_t weight = k < WINDOW_WIDTH / 2 ? cosines[k] : cosines[k] / 2;
            EACH_OF_CHUNK(i)
                sums[i] += weight * (line[k + i] + (line[WINDOW_WIDTH - 1 - k + i] ^ flip) - flip);
        }
        EACH_OF_CHUNK(i)
            values[i] = (float)sums[i] * (1.0f / (DCT_UNIT * DCT_UNIT));
    }
}

static inline uint32_t chunks_of(int32_t count) { return ((uint32_t)1 << CHUNKS(count) / CHUNK) - 1; }

static inline void forget_features(strip *s)
{
    memset(s->has_sums, 0, sizeof s->has_sums);
    memset(s->has_values, 0, sizeof s->has_values);
}

/* One feature, for those of the chunks that lack it. Their windows start at line `top` of the ring. */
static void compute(strip *s, int32_t top, int32_t column, uint32_t chunks)
{
    const dct_row *dct = DCTS + column;
    const uint32_t lacking = chunks & ~s->has_values[column];
    uint32_t under_windows = lacking;
    int32_t reach;
    for (reach = 0; reach < WINDOW_WIDTH - 1; reach += CHUNK)
        under_windows |= under_windows << 1;
    pass_down(s, top, dct, under_windows & ~s->has_sums[dct->pass]);
    pass_across(s->sums[dct->pass], dct, lacking, s->values[column]);
    s->has_sums[dct->pass] |= under_windows;
    s->has_values[column] |= lacking;
}

static inline row_batch rows_of(const strip *s, int32_t first, int32_t count)
{
    const row_batch rows = {(const char *)(*s->values + first), (size_t)count, sizeof(float), sizeof *s->values,
                            sizeof(float)};
    return rows;
}

/* Every feature of `count` pixels. */
static row_batch tabulate(strip *s, int32_t top, int32_t count)
{
    int32_t column;
    forget_features(s);
    for (column = 0; column < COLUMNS; column++)
        compute(s, top, column, chunks_of(count));
    return rows_of(s, 0, count);
}
