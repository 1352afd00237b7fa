/* ---- The planes of a window at any place, size, shape and angle -------------------------- */

#define CELL_BITS 2
#define COLOUR_BITS 1 /* colour is kept at half the frame's size, as video keeps it */
#define NEUTRAL 64    /* of blue and red */

/* The tracker's planes keep the channels' numbers where they can. */
enum { SHADE = EDGES, BLUE_SIZE = RED + 1, RED_SIZE, ACROSS, DOWN };

/* The memory holds the frame's size and then its octaves, with no pointers, so that it can be copied. */
#define SIZE_BYTES 64

static uint64_t place_frame(picture *p, int32_t width, int32_t height, uint8_t *memory)
{
    p->width = width, p->height = height, p->cell_bits = COLOUR_BITS, p->colour = 1;
    return SIZE_BYTES + place_octaves(p, memory ? memory + SIZE_BYTES : NULL);
}

static uint64_t measure_frame(int32_t width, int32_t height)
{
    picture p;
    return place_frame(&p, width, height, NULL);
}

static void open_frame(const void *frame, void *memory)
{
    const pixel_source *source = (const pixel_source *)frame;
    int32_t *size = (int32_t *)memory;
    picture p;
    size[0] = source->width, size[1] = source->height;
    place_frame(&p, size[0], size[1], (uint8_t *)memory);
    make_octaves(&p, source, 0);
}

static picture opened(void *memory)
{
    const int32_t *size = (const int32_t *)memory;
    picture p = {0};
    place_frame(&p, size[0], size[1], (uint8_t *)memory);
    return p;
}

/* The octave whose pixels are nearest in area to this share of the lattice's cells. */
static int32_t octave_for(const lattice *at, double share)
{
    double area = __builtin_fabs(at->u * at->down_v - at->v * at->down_u) * share;
    int32_t octave = 0;
    for (; area >= 1.5 * 1.5 && octave < OCTAVES - 1; area /= 4)
        octave++;
    return octave;
}

/* For `count` by `rows` pixels of a plane, each `size` cells wide. The octave counts from the frame's size. */
static turner plan(const picture *p, int32_t plane, const lattice *at, int32_t octave, double size, int32_t count,
                   int32_t rows)
{
    const int32_t first = plane ? COLOUR_BITS : 0, times = larger(octave, first);
    const double unit = (double)ONE / (1 << times), step = unit * size;
    turner t;
    t.u = (int32_t)(at->u * step), t.v = (int32_t)(at->v * step);
    t.down_u = (int32_t)(at->down_u * step), t.down_v = (int32_t)(at->down_v * step);
    t.x = (int64_t)(at->x * unit + (t.u * (1.0 - count) + t.down_u * (1.0 - rows)) / 2) - ONE / 2 + ONE / 32;
    t.y = (int64_t)(at->y * unit + (t.v * (1.0 - count) + t.down_v * (1.0 - rows)) / 2) - ONE / 2 + ONE / 32;
    t.count = count, t.rows = 0, t.octave = times - first;
    t.width = halved(p->width, times), t.height = halved(p->height, times);
    return t;
}

/* The channels, as floats in their planes. */
static void cut_channels(const picture *p, const lattice *at, const lattice *typical, int32_t rows, int32_t columns,
                         float *planes)
{
    const int32_t cell = 1 << CELL_BITS, border = 2 * (MARGIN * cell + 1);
    const int32_t fine = octave_for(typical, 1.0 / (cell * cell));
    uint8_t cells[RED + 1][TILE_STRIDE];
    channel_maker m;
    int32_t y, k, x;
    m.turned_grey = plan(p, GREY_OCTAVES, at, fine, 1.0 / cell, columns * cell + border, rows * cell + border);
    m.turned_colour = plan(p, BLUE_OCTAVES, at, octave_for(typical, 1), 1, columns, rows);
    m.is_turned = 1;
    begin_rows(&m, p, columns, CELL_BITS);
    for (y = 0; y < rows; y++) {
        make_cells(&m, cells[0]);
        for (k = 0; k <= RED; k++)
            for (x = 0; x < columns; x++)
                planes[(k * rows + y) * columns + x] = cells[k][x];
    }
}

/* A linear filter sees only what its planes spell out: hue apart from its strength, distance from
 * mid-grey, and which side of an edge is lighter. Roots and quotients keep one edge or colour from ruling. */
static void spell_out(float *planes, int32_t rows, int32_t columns)
{
    const int32_t area = rows * columns;
    float *grey = planes, *blue = planes + BLUE * area, *red = planes + RED * area;
    float *across = planes + ACROSS * area, *down = planes + DOWN * area;
    int32_t i;
    for (i = RELATIVE_EDGES * area; i < BLUE * area; i++)
        planes[i] = __builtin_sqrtf(planes[i]);
    for (i = 0; i < area; i++)
        planes[SHADE * area + i] = __builtin_fabsf(grey[i] - 56);
    for (i = 0; i < 2 * area; i++) {
        blue[i] -= NEUTRAL;
        planes[BLUE_SIZE * area + i] = __builtin_fabsf(blue[i]);
    }
    for (i = 0; i < area; i++) {
        const float gain = 1 / (__builtin_sqrtf(blue[i] * blue[i] + red[i] * red[i]) + 10);
        blue[i] *= gain, red[i] *= gain;
    }
    memset(across, 0, 2 * (size_t)area * sizeof *across);
    for (i = columns; i < area - columns; i++) {
        const float dx = grey[i + 1] - grey[i - 1], dy = grey[i + columns] - grey[i - columns];
        const float gain = 1 / (__builtin_sqrtf(dx * dx + dy * dy) + 4);
        across[i] = dx * gain, down[i] = dy * gain;
    }
    for (i = 0; i < area; i += columns)
        across[i] = across[i + columns - 1] = down[i] = down[i + columns - 1] = 0;
}

/* Each plane less its mean, times its gain. All windows read the first one's octaves, so that they compare. */
static void cut_planes(void *frame, const void *lattices, int32_t count, int32_t rows, int32_t columns,
                       const void *gains, void *result)
{
    const lattice *at = (const lattice *)lattices;
    const picture p = opened(frame);
    const int32_t area = rows * columns;
    float *planes = (float *)result;
    int32_t window, k, i;
    for (window = 0; window < count; window++) {
        cut_channels(&p, at + window, at, rows, columns, planes);
        spell_out(planes, rows, columns);
        for (k = 0; k < TRACKED_PLANES; k++, planes += area) {
            const float mean = sum_of(planes, area) / (float)area, gain = ((const float *)gains)[k];
            for (i = 0; i < area; i++)
                planes[i] = (planes[i] - mean) * gain;
        }
    }
}

/* The colour at each point of a lattice, as one of 16 greys by 32 blues by 32 reds. */
static void cut_colours(void *frame, const lattice *at, int32_t rows, int32_t columns, void *result)
{
    const picture whole = opened(frame), *p = &whole;
    turner grey = plan(p, GREY_OCTAVES, at, octave_for(at, 1), 1, columns, rows);
    turner colour = plan(p, BLUE_OCTAVES, at, octave_for(at, 1), 1, columns, rows);
    uint16_t lines[3][LINE_PIXELS];
    rows_ahead ahead[3];
    intptr_t *bins = (intptr_t *)result;
    int32_t y, k, x;
    for (y = 0; y < rows; y++, next_turned_row(&grey), next_turned_row(&colour)) {
        for (k = 0; k < 3; k++)
            turned_row(k ? &colour : &grey, p, k, ahead[k], lines[k]);
        for (x = 0; x < columns; x++)
            *bins++ = lines[0][x] >> 4 << 10 | smaller((lines[1][x] + 2) >> 2, 31) << 5 | smaller((lines[2][x] + 2) >> 2, 31);
    }
}
