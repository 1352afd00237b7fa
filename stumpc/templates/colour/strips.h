/* ---- An image, in strips: each line of a strip becomes a batch of rows ------------------- */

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
    int32_t sums[SPAN];
    float values[COLUMNS][STRIP + 16]; /* padded, so that columns fall in different cache sets */
    char rows[ROWS_BYTES];
} strip;

#define STRIP_BYTES (64 + sizeof(strip))

static inline strip *strip_in(void *workspace)
{
    return (strip *)(void *)((char *)workspace + (0 - (uintptr_t)workspace) % 64);
}

/* Whole chunks are read, and must hold nothing that could overflow. */
static inline void clear_strip(strip *s) { memset(s, 0, offsetof(strip, values)); }

static inline ptrdiff_t within(ptrdiff_t place, int32_t size)
{
    return place < 0 ? 0 : place < size ? place : size - 1;
}

/* Line `y` of the windows around `count` pixels from `left`. The image's edges repeat outward. */
static void load_line(colour_pixels image, int32_t left, int32_t count, ptrdiff_t y, int16_t (*line)[SPAN])
{
    const uint8_t *start = image.red + within(y, image.height) * image.stride;
    int32_t x, channel;
    for (x = 0; x < count + WINDOW_WIDTH - 1; x++) {
        const ptrdiff_t place = within((ptrdiff_t)left - WINDOW_WIDTH / 2 + x, image.width);
        for (channel = 0; channel < 3; channel++)
            line[channel][x] = start[place * image.pixel_stride + channel * image.channel_stride];
    }
}

/* A cosine is the same, or for an odd frequency opposite, at places that mirror each other. So
 * both passes first fold the window in half. */
static void pass_down(strip *s, int32_t top, const dct_row *dct, int32_t count)
{
    const int8_t *cosines = DOWN + dct->v * WINDOW_HEIGHT;
    const int16_t flip = (int16_t)-(dct->v & 1);
    int32_t x, y, i;
    for (x = 0; x < count + WINDOW_WIDTH - 1; x += CHUNK) {
        int32_t sums[CHUNK] = {0};
        for (y = 0; y <= WINDOW_HEIGHT / 2; y++) {
            const int16_t *upper = s->lines[(top + y) % WINDOW_HEIGHT][dct->channel] + x;
            const int16_t *lower = s->lines[(top + WINDOW_HEIGHT - 1 - y) % WINDOW_HEIGHT][dct->channel] + x;
            const int16_t weight = (int16_t)(y < WINDOW_HEIGHT / 2 ? cosines[y] : cosines[y] / 2);
            EACH_OF_CHUNK(i)
                sums[i] += (int16_t)(weight * (int16_t)(upper[i] + (lower[i] ^ flip) - flip));
        }
        memcpy(s->sums + x, sums, sizeof sums);
    }
}

static void pass_across(const int32_t *restrict line, const dct_row *dct, int32_t count, float *restrict values)
{
    const int8_t *cosines = ACROSS + dct->u * WINDOW_WIDTH;
    const int32_t flip = -(dct->u & 1);
    int32_t x, k, i;
    for (x = 0; x < count; x += CHUNK, line += CHUNK, values += CHUNK) {
        int32_t sums[CHUNK] = {0};
        for (k = 0; k <= WINDOW_WIDTH / 2; k++) {
            const int32_t weight = k < WINDOW_WIDTH / 2 ? cosines[k] : cosines[k] / 2;
            EACH_OF_CHUNK(i)
                sums[i] += weight * (line[k + i] + (line[WINDOW_WIDTH - 1 - k + i] ^ flip) - flip);
        }
        EACH_OF_CHUNK(i)
            values[i] = (float)sums[i] * (1.0f / (DCT_UNIT * DCT_UNIT));
    }
}

/* The rows of `count` pixels, whose windows start at line `top` of the ring. */
static row_batch tabulate(strip *s, int32_t top, int32_t count)
{
    const row_batch rows = {(const char *)s->values, (size_t)count, sizeof(float), sizeof *s->values, sizeof(float)};
    int32_t i;
    for (i = 0; i < COLUMNS; i++) {
        if (!i || DCTS[i].channel != DCTS[i - 1].channel || DCTS[i].v != DCTS[i - 1].v)
            pass_down(s, top, DCTS + i, count);
        pass_across(s->sums, DCTS + i, count, s->values[i]);
    }
    return rows;
}

/* Classifies the lines from `first` up to `end`. The results have a place for every pixel of the
 * image, and either may be null. */
static void segment_lines(const exact_tables *model, const colour_pixels *image, int32_t first,
                          int32_t end, strip *s, uint8_t *mask, double *scores)
{
    int32_t left, count, y;
    clear_strip(s);
    for (left = 0; left < image->width; left += count) {
        count = image->width - left < STRIP ? image->width - left : STRIP;
        for (y = 0; y < WINDOW_HEIGHT - 1; y++)
            load_line(*image, left, count, (ptrdiff_t)first - WINDOW_HEIGHT / 2 + y, s->lines[y]);
        for (y = first; y < end; y++) {
            const int32_t top = (y - first) % WINDOW_HEIGHT;
            const size_t place = (size_t)y * (size_t)image->width + (size_t)left;
            row_batch rows;
            load_line(*image, left, count, (ptrdiff_t)y + WINDOW_HEIGHT / 2,
                      s->lines[(top + WINDOW_HEIGHT - 1) % WINDOW_HEIGHT]);
            rows = tabulate(s, top, count);
            classify_batch(model, &rows, s->rows, mask ? mask + place : NULL, scores ? scores + place : NULL);
        }
    }
}
