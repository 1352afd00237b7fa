/* ---- The octaves: the frame's grey, blue and red, halved again and again ----------------- */

#define OCTAVES 21
enum { GREY_OCTAVES, BLUE_OCTAVES, RED_OCTAVES };

/* Blue and red start with one value for each cell. Grey octaves before FIRST_KEPT_OCTAVE are
 * worked out from the frame when they are needed. */
typedef struct {
    pixel_reader frame;
    int32_t width, height, cell_bits, colour;
    int32_t low, black, gain; /* the grey `low` becomes `black`, and steps grow by `gain` sixteenths */
    uint8_t *octaves[3][OCTAVES];
} picture;

static inline int32_t halved(int32_t length, int32_t times) { return ((length - 1) >> times) + 1; }

/* Room for whole vectors, and for one more pixel where the width is odd. */
static inline size_t row_bytes(int32_t width) { return (size_t)parts_of(width, 2 * LANES) * 2 * LANES; }

/* Shares out `memory`, if there is any, and returns how much it needs. */
static uint64_t place_octaves(picture *p, uint8_t *memory)
{
    uint64_t bytes = 0;
    int32_t plane, octave;
    for (plane = 0; plane < (p->colour ? 3 : 1); plane++) {
        for (octave = plane ? 0 : FIRST_KEPT_OCTAVE; octave < OCTAVES; octave++) {
            const int32_t times = octave + (plane ? p->cell_bits : 0);
            p->octaves[plane][octave] = memory ? memory + bytes : NULL;
            bytes += (uint64_t)row_bytes(halved(p->width, times)) * (uint32_t)halved(p->height, times);
        }
    }
    return bytes + VECTOR_BYTES; /* the last row is read in whole blocks */
}

/* The range of greys in every eighth row is to grow to 192, but at most sixfold. */
static void plan_stretch(picture *p)
{
    int32_t low = 255, high = 0, span, x, y, i;
    for (y = 0; y < p->height && high - low < 192; y += 8) {
        vec darkest = each_lane(255), brightest = each_lane(0);
        uint16_t lanes[2][LANES];
        for (x = 0; x < p->width; x += LANES) {
            const vec grey = read_pixels(&p->frame, x, y).grey;
            darkest = least(darkest, grey), brightest = greatest(brightest, grey);
        }
        store(lanes[0], darkest);
        store(lanes[1], brightest);
        for (i = 0; i < LANES; i++)
            low = smaller(low, lanes[0][i]), high = larger(high, lanes[1][i]);
    }
    span = larger(high - low, 1);
    p->low = low;
    p->gain = larger(smaller(16 * 192 / span, 96), 16);
    p->black = low * (255 - (span * p->gain >> 4)) / larger(255 - span, 1);
}

INLINE pixel_lanes stretched(const picture *p, pixel_lanes read)
{
    if (p->gain > 16) {
        const vec gain = each_lane(p->gain);
        read.grey = clamped(shift_signed((read.grey - each_lane(p->low)) * gain, 4) + each_lane(p->black), 0, 255);
        read.blue = clamped(shift_signed(read.blue * gain, 4), -255, 255);
        read.red = clamped(shift_signed(read.red * gain, 4), -255, 255);
    }
    return read;
}

#if FIRST_KEPT_OCTAVE
static uint8_t grey_pixel(const picture *p, int32_t octave, int32_t x, int32_t y)
{
    int32_t total = 2, i;
    for (i = 0; i < (octave ? 4 : 1); i++) {
        const int32_t finer = larger(octave - 1, 0);
        const int32_t column = octave ? smaller(2 * x + i % 2, (p->width - 1) >> finer) : x;
        const int32_t row = octave ? smaller(2 * y + i / 2, (p->height - 1) >> finer) : y;
        total += finer ? grey_pixel(p, finer, column, row) : stretched(p, read_pixels(&p->frame, column, row)).grey;
    }
    return (uint8_t)(octave ? total >> 2 : total - 2);
}
#endif

/* From each cell's total of blue or red less grey. Strong colours get coarser steps. */
INLINE vec colour_cells(const vec *totals, int32_t cell_bits)
{
    const vec pairs = add_pairs(totals[0], totals[1]);
    const vec total = cell_bits == 1 ? pairs << 2 : add_pairs(pairs, add_pairs(totals[2], totals[3]));
    return clamped(64 + shift_signed(total + 7 * clamped(total, -640, 640), 7), 0, 127);
}

/* Reads the frame once, a row of cells at a time. */
static void read_first_octaves(const picture *p)
{
    const pixel_reader frame = p->frame; /* a copy, which no store can change */
    const int32_t cell = 1 << p->cell_bits, width = p->width, height = p->height;
    const int32_t columns = halved(width, p->cell_bits);
    uint8_t *const grey = p->octaves[GREY_OCTAVES][0];
    int32_t top, left, i, y;
    for (top = 0; top < height; top += cell) {
        for (left = 0; left < width; left += cell * LANES) {
            const size_t place = (size_t)(top >> p->cell_bits) * row_bytes(columns) + (size_t)(left >> p->cell_bits);
            vec blues[4], reds[4];
            for (i = 0; i < cell; i++) {
                const int32_t x = left + i * LANES;
                vec blue = {0}, red = {0};
                for (y = top; y < top + cell && x < cell * columns; y++) {
                    const int32_t row = smaller(y, height - 1);
                    const pixel_lanes read = stretched(p, read_pixels(&frame, x, row));
                    foresee_pixels(&frame, x, smaller(y + 2 * cell, height - 1));
                    if (!FIRST_KEPT_OCTAVE && x < width)
                        store_bytes(grey + (size_t)row * row_bytes(width) + x, read.grey);
                    blue += read.blue;
                    red += read.red;
                }
                blues[i] = blue;
                reds[i] = red;
            }
            if (p->colour) {
                store_bytes(p->octaves[BLUE_OCTAVES][0] + place, colour_cells(blues, p->cell_bits));
                store_bytes(p->octaves[RED_OCTAVES][0] + place, colour_cells(reds, p->cell_bits));
            }
        }
    }
}

static void halve(uint8_t *from, int32_t width, int32_t height, uint8_t *to)
{
    const size_t stride = row_bytes(width);
    const vec ones = each_lane(0x0101);
    int32_t x, y;
    for (y = 0; y < height && width % 2; y++)
        from[(size_t)y * stride + (size_t)width] = from[(size_t)y * stride + (size_t)width - 1];
    for (y = 0; y < height; y += 2, to += row_bytes(halved(width, 1))) {
        const uint8_t *above = from + (size_t)y * stride, *below = y + 1 < height ? above + stride : above;
        for (x = 0; x < width; x += 2 * LANES)
            store_bytes(to + x / 2, (weigh_bytes(load(above + x), ones) + weigh_bytes(load(below + x), ones) + 2) >> 2);
    }
}

/* The picture's sizes are set, and its octaves placed. */
static void make_octaves(picture *p, const pixel_source *source, int stretches_tones)
{
    int32_t plane, octave;
    open_pixels(&p->frame, source);
    p->gain = 16;
    if (stretches_tones)
        plan_stretch(p);
    if (!FIRST_KEPT_OCTAVE || p->colour)
        read_first_octaves(p);
#if FIRST_KEPT_OCTAVE
    {
        const int32_t width = halved(p->width, FIRST_KEPT_OCTAVE);
        uint8_t *row = p->octaves[GREY_OCTAVES][FIRST_KEPT_OCTAVE];
        int32_t x, y;
        for (y = 0; y < halved(p->height, FIRST_KEPT_OCTAVE); y++, row += row_bytes(width))
            for (x = 0; x < width; x++)
                row[x] = grey_pixel(p, FIRST_KEPT_OCTAVE, x, y);
    }
#endif
    for (plane = 0; plane < (p->colour ? 3 : 1); plane++) {
        for (octave = plane ? 0 : FIRST_KEPT_OCTAVE; octave + 1 < OCTAVES; octave++) {
            const int32_t times = octave + (plane ? p->cell_bits : 0);
            halve(p->octaves[plane][octave], halved(p->width, times), halved(p->height, times),
                  p->octaves[plane][octave + 1]);
        }
    }
}
