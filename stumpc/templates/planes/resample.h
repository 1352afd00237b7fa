/* ---- Rows of pixels at any place and pitch, blended from the nearest octave -------------- */

#define ONE ((int64_t)1 << 16) /* places and pitches are fixed-point numbers of the frame's pixels */

/* The corner of pixel (0, 0), and the size of each pixel. */
typedef struct {
    int64_t x, y, x_pitch, y_pitch;
} grid;

/* A crop's centre. If it is stretched, u and v are the size of a pixel; if turned, the step to the next. */
typedef struct {
    int64_t x, y, u, v;
} pose;

typedef struct {
    uint16_t *places;  /* of each pixel's two sources, a byte each, counted from its block's start */
    uint16_t *weights; /* of those sources, in sixteenths */
    int32_t *starts;   /* of the 16 bytes that hold the sources of each block of 8 pixels */
    int64_t y, y_pitch;
    int32_t count, octave, width, height;
    int32_t first, span; /* the source pixels that a row reads */
} resampler;

/* Where the centre of a pixel lies among the octave's pixels, in sixteenths. */
static inline int32_t sixteenths(int64_t corner, int64_t pitch, int32_t octave, int32_t length)
{
    const int64_t place = (((corner + pitch / 2) >> octave) - ONE / 2 + ONE / 32) >> 12;
    return place < 0 ? 0 : place > 16 * (length - 1) ? 16 * (length - 1) : (int32_t)place;
}

/* For rows of `count` pixels, from octaves whose first is of this width and height. */
static void plan_rows(resampler *r, grid at, int32_t count, int32_t width, int32_t height)
{
    const int64_t pitch = at.x_pitch > at.y_pitch ? at.x_pitch : at.y_pitch;
    int32_t x, octave = 0, start = 0, upper = 0;
    while (2 * pitch >> octave >= 3 * ONE && octave < OCTAVES - 1)
        octave++;
    r->octave = octave;
    r->width = width = halved(width, octave);
    r->height = halved(height, octave);
    r->y = at.y;
    r->y_pitch = at.y_pitch;
    r->count = count = parts_of(count, LANES) * LANES;
    r->first = sixteenths(at.x, at.x_pitch, octave, width) / 16;
    for (x = 0; x < count; x++, at.x += at.x_pitch) {
        const int32_t place = sixteenths(at.x, at.x_pitch, octave, width) - 16 * r->first, share = place & 15;
        if (x % 8 == 0)
            r->starts[x / 8] = start = place >> 4;
        upper = (place + 15) >> 4;
        r->places[x] = (uint16_t)((place >> 4) - start + 256 * (upper - start));
        r->weights[x] = (uint16_t)(16 + 255 * share);
    }
    r->span = upper + 1;
}

INLINE vec source_pairs(const uint8_t *row, const int32_t *starts, const uint16_t *places)
{
#if PICKS_BYTES
    return pick_bytes(load_blocks(row, starts), load(places));
#else
    vec pairs = {0};
    int32_t i;
    row += *starts;
    UNROLLED for (i = 0; i < LANES; i++) {
#if VECTOR_BYTES
        uint16_t pair; /* where the next byte is not the second source, it has no weight */
        memcpy(&pair, row + (places[i] & 255), sizeof pair);
        pairs[i] = pair;
#else
        pairs = (vec)(row[places[i] & 255] | row[places[i] >> 8] << 8);
#endif
    }
    return pairs;
#endif
}

/* Blends a source row across. The results keep four bits of fraction. */
static void blend_across(const resampler *r, const uint8_t *row, uint16_t *to)
{
    const uint16_t *places = r->places, *weights = r->weights;
    const int32_t *starts = r->starts;
    const size_t count = (size_t)r->count;
    size_t x;
    for (x = 0; x < count; x += LANES)
        store(to + x, weigh_bytes(source_pairs(row, starts + x / 8, places + x), load(weights + x)));
}

/* `share` sixteenths go to the row below. */
INLINE void blend_down(const uint16_t *above, const uint16_t *below, int32_t share, size_t count, uint16_t *to)
{
    const vec up = each_lane(16 - share), down = each_lane(share);
    size_t x;
    for (x = 0; x < count; x += LANES)
        store(to + x, (load(above + x) * up + load(below + x) * down + 128) >> 8);
}

/* Where the next row lies, in sixteenths of the octave's rows. */
static inline int32_t take_row(resampler *r)
{
    r->y += r->y_pitch;
    return sixteenths(r->y - r->y_pitch, r->y_pitch, r->octave, r->height);
}

static inline const uint8_t *octave_row(const resampler *r, uint8_t *const *octaves, int32_t y)
{
    return octaves[r->octave] + (size_t)y * row_bytes(r->width) + r->first;
}
