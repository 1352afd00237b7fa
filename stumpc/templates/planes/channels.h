/* ---- The channels: outline and colour, as a byte for each cell, made a row at a time ----- */

enum { GREY, CONTRAST, EDGES, RELATIVE_EDGES, BIN_0, BLUE = BIN_0 + 6, RED };

#define MARGIN 2 /* cells that are read on each side of a cell */
#define CALM 200 /* added to the energy, so that noise on a flat surface is not taken for an outline */
#define LINE_CELLS ((TILE_STRIDE + 2 * MARGIN + 2 * LANES - 2) / LANES * LANES) /* so that rows stay aligned */
#define LINE_PIXELS (LARGEST_CELL * LINE_CELLS + (LANES > 8 ? LANES : 8))

/* A row of cells, before and after it is smoothed across. */
enum { TOTAL_GREY = 6, TOTAL_EDGES, TOTALS, WIDE_GREY = TOTALS, WIDE_EDGES, SMOOTHED };

typedef struct {
    uint16_t pixels[LARGEST_CELL + 2][LINE_PIXELS]; /* a ring of rows */
    uint16_t across[2][LINE_PIXELS];                /* an even and an odd source row, blended across */
    uint16_t totals[TOTALS][LINE_CELLS];
    uint16_t smoothed[2 * MARGIN + 1][SMOOTHED][TILE_STRIDE]; /* a ring too */
    uint16_t grey_plan[2][LINE_PIXELS], colour_plan[2][TILE_STRIDE];
    int32_t grey_starts[LINE_PIXELS / 8 + 1], colour_starts[TILE_STRIDE / 8 + 1];
    resampler grey, colour;
#if HAS_TURNED_CROPS
    turner turned_grey, turned_colour;
    rows_ahead ahead[3];
    int32_t is_turned;
#endif
    const picture *from;
    int32_t cell_bits;
    int32_t columns, pixel_rows, cell_rows; /* the rows count those made so far */
    int32_t held[2];                        /* which rows are in `across` */
#if FIRST_KEPT_OCTAVE
    uint8_t source[LINE_PIXELS * 3 / 2 + 2]; /* a row of an octave that is not kept */
#endif
} channel_maker;

static const uint8_t *source_row(channel_maker *m, int32_t y)
{
#if FIRST_KEPT_OCTAVE
    int32_t x;
    if (m->grey.octave < FIRST_KEPT_OCTAVE) {
        for (x = 0; x < m->grey.span; x++)
            m->source[x] = grey_pixel(m->from, m->grey.octave, m->grey.first + x, y);
        return m->source;
    }
#endif
    return octave_row(&m->grey, m->from->octaves[GREY_OCTAVES], y);
}

/* Most source rows serve two rows of pixels. */
static inline const uint16_t *row_across(channel_maker *m, int32_t y)
{
    if (m->held[y & 1] != y)
        blend_across(&m->grey, source_row(m, y), m->across[y & 1]);
    m->held[y & 1] = y;
    return m->across[y & 1];
}

static void add_pixel_row(channel_maker *m)
{
    uint16_t *to = m->pixels[m->pixel_rows++ % (LARGEST_CELL + 2)];
    int32_t place;
#if HAS_TURNED_CROPS
    if (m->is_turned) {
        turned_row(&m->turned_grey, m->from, GREY_OCTAVES, m->ahead[GREY_OCTAVES], to);
        next_turned_row(&m->turned_grey);
        return;
    }
#endif
    place = take_row(&m->grey);
    blend_down(row_across(m, place >> 4), row_across(m, (place + 15) >> 4), place & 15, (size_t)m->grey.count, to);
}

/* Sums from which the bins follow. An axis is 0 or 90 degrees, and the other bins are slants. */
enum { AXES, STEEP_AXIS, SLANTS, STEEP_SLANTS, RISING_SLANTS, STEEP_RISING_SLANT, PIXELS, SUMS };

/* A gradient's size is its largest projection on six directions, and goes to that direction. */
INLINE void add_gradients(const uint16_t *above, const uint16_t *row, const uint16_t *below, vec *sums)
{
    const vec dx = load(row + 2) - load(row), dy = load(below + 1) - load(above + 1);
    const vec x = magnitude(dx), y = magnitude(dy), major = greatest(x, y), minor = least(x, y) << 2;
    const vec steep = greater(y, x), slanted = greater(minor, major), rising = shift_signed(dx ^ dy, 15);
    const vec axis = major << 3 & ~slanted, slant = ((major << 3) - major + minor) & slanted;
    sums[AXES] += axis;
    sums[STEEP_AXIS] += axis & steep;
    sums[SLANTS] += slant;
    sums[STEEP_SLANTS] += slant & steep;
    sums[RISING_SLANTS] += slant & rising;
    sums[STEEP_RISING_SLANT] += slant & steep & rising;
    sums[PIXELS] += load(row + 1);
}

/* Four times each cell's mean of each bin, of all bins, and of grey. */
INLINE void total_cells(channel_maker *m, const int32_t cell)
{
    const int32_t columns = m->columns + 2 * MARGIN;
    const uint16_t *rows[6];
    int32_t column, i, k;
    UNROLLED for (i = 0; i < cell + 2; i++)
        rows[i] = m->pixels[(m->pixel_rows - cell - 2 + i) % (LARGEST_CELL + 2)];
    for (column = 0; column < columns; column += LANES) {
        vec parts[4][SUMS], s[SUMS], bins[6], edges = {0};
        for (i = 0; i < cell; i++) {
            const int32_t x = cell * column + i * LANES;
            UNROLLED for (k = 0; k < SUMS; k++)
                s[k] = each_lane(0);
            if (x < cell * columns) {
                UNROLLED for (k = 0; k < cell; k++)
                    add_gradients(rows[k] + x, rows[k + 1] + x, rows[k + 2] + x, s);
            }
            UNROLLED for (k = 0; k < SUMS; k++)
                parts[i][k] = s[k];
        }
        UNROLLED for (k = 0; k < SUMS; k++) {
            s[k] = add_pairs(parts[0][k], parts[1][k]);
            if (cell == 4)
                s[k] = add_pairs(s[k], add_pairs(parts[2][k], parts[3][k]));
        }
        bins[0] = s[AXES] - s[STEEP_AXIS];
        bins[1] = s[SLANTS] - s[STEEP_SLANTS] - s[RISING_SLANTS] + s[STEEP_RISING_SLANT];
        bins[2] = s[STEEP_SLANTS] - s[STEEP_RISING_SLANT];
        bins[3] = s[STEEP_AXIS];
        bins[4] = s[STEEP_RISING_SLANT];
        bins[5] = s[RISING_SLANTS] - s[STEEP_RISING_SLANT];
        UNROLLED for (k = 0; k < 6; k++) {
            store(m->totals[k] + column, bins[k] >> (cell - 2));
            edges += bins[k] >> (cell - 2);
        }
        store(m->totals[TOTAL_GREY] + column, s[PIXELS] >> (cell - 2));
        store(m->totals[TOTAL_EDGES] + column, edges);
    }
}

INLINE vec five_across(const uint16_t *v) { return load(v) + load(v + 1) + load(v + 2) + load(v + 3) + load(v + 4); }

static void add_cell_row(channel_maker *m)
{
    uint16_t(*to)[TILE_STRIDE] = m->smoothed[m->cell_rows++ % (2 * MARGIN + 1)];
    const int32_t columns = m->columns;
    int32_t x, k;
    for (k = 0; k < 1 << m->cell_bits; k++)
        add_pixel_row(m);
    if (SMALLEST_CELL == 2 && (LARGEST_CELL == 2 || m->cell_bits == 1))
        total_cells(m, 2);
    else
        total_cells(m, LARGEST_CELL);
    for (x = 0; x < columns; x += LANES) {
        UNROLLED for (k = 0; k < 6; k++) {
            const uint16_t *bin = m->totals[k] + x + MARGIN;
            store(to[k] + x, (load(bin - 1) + 2 * load(bin) + load(bin + 1)) >> 2);
        }
        store(to[TOTAL_GREY] + x, load(m->totals[TOTAL_GREY] + x + MARGIN));
        store(to[TOTAL_EDGES] + x, load(m->totals[TOTAL_EDGES] + x + MARGIN));
        store(to[WIDE_GREY] + x, five_across(m->totals[TOTAL_GREY] + x));
        store(to[WIDE_EDGES] + x, five_across(m->totals[TOTAL_EDGES] + x) >> 3);
    }
}

/* Makes the rows that come before the first of the cells. */
static void begin_rows(channel_maker *m, const picture *from, int32_t columns, int32_t cell_bits)
{
    int32_t i;
    m->from = from;
    m->cell_bits = cell_bits;
    m->columns = columns;
    m->pixel_rows = m->cell_rows = 0;
    add_pixel_row(m);
    add_pixel_row(m);
    for (i = 0; i < 2 * MARGIN; i++)
        add_cell_row(m);
}

/* Prepares for rows of so many cells, the first of which has its corner at the grid's. */
static void open_channels(channel_maker *m, const picture *from, grid at, int32_t columns, int32_t bits)
{
    const int32_t kept = from->cell_bits, border = (MARGIN << bits) + 1;
    grid wider = at;
    m->grey.places = m->grey_plan[0], m->grey.weights = m->grey_plan[1], m->grey.starts = m->grey_starts;
    m->colour.places = m->colour_plan[0], m->colour.weights = m->colour_plan[1], m->colour.starts = m->colour_starts;
    wider.x -= border * at.x_pitch, wider.y -= border * at.y_pitch;
    plan_rows(&m->grey, wider, (columns << bits) + 2 * border, from->width, from->height);
    at.x >>= kept, at.y >>= kept;
    at.x_pitch *= 1 << (bits - kept), at.y_pitch *= 1 << (bits - kept);
    if (from->colour)
        plan_rows(&m->colour, at, columns, halved(from->width, kept), halved(from->height, kept));
    m->held[0] = m->held[1] = -1;
#if HAS_TURNED_CROPS
    m->is_turned = 0;
#endif
    begin_rows(m, from, columns, bits);
}

#if HAS_TURNED_CROPS
/* Prepares for the rows of one window. */
static void open_turned_channels(channel_maker *m, const picture *from, pose at, int32_t columns, int32_t rows, int32_t bits)
{
    const int32_t kept = from->cell_bits, border = 2 * ((MARGIN << bits) + 1);
    m->turned_grey = plan_turned_rows(at, (columns << bits) + border, (rows << bits) + border, from->width, from->height);
    at.x >>= kept, at.y >>= kept;
    at.u *= 1 << (bits - kept), at.v *= 1 << (bits - kept);
    m->turned_colour = plan_turned_rows(at, columns, rows, halved(from->width, kept), halved(from->height, kept));
    m->is_turned = 1;
    begin_rows(m, from, columns, bits);
}
#endif

/* Blue and red go to the first two rows of the totals, which are free by now. */
static void add_colour_rows(channel_maker *m)
{
    int32_t place, k;
#if HAS_TURNED_CROPS
    if (m->is_turned) {
        for (k = 0; k < 2; k++)
            turned_row(&m->turned_colour, m->from, BLUE_OCTAVES + k, m->ahead[BLUE_OCTAVES + k], m->totals[k]);
        next_turned_row(&m->turned_colour);
        return;
    }
#endif
    place = take_row(&m->colour);
    for (k = 0; k < 2; k++) {
        blend_across(&m->colour, octave_row(&m->colour, m->from->octaves[BLUE_OCTAVES + k], place >> 4), m->totals[k]);
        blend_across(&m->colour, octave_row(&m->colour, m->from->octaves[BLUE_OCTAVES + k], (place + 15) >> 4), m->totals[2]);
        blend_down(m->totals[k], m->totals[2], place & 15, (size_t)m->colour.count, m->totals[k]);
    }
}

INLINE void store_cells(uint8_t *to, int32_t channel, vec v) { store_bytes(to + channel * TILE_STRIDE, least(v, each_lane(127))); }

/* Writes the next row of cells, each channel TILE_STRIDE after the one before. */
static void make_cells(channel_maker *m, uint8_t *to)
{
    const int32_t columns = m->columns;
    uint16_t(*rows[2 * MARGIN + 1])[TILE_STRIDE];
    int32_t x, k;
    add_cell_row(m);
    UNROLLED for (k = 0; k <= 2 * MARGIN; k++)
        rows[k] = m->smoothed[(m->cell_rows + k) % (2 * MARGIN + 1)];
    for (x = 0; x < columns; x += LANES) {
        const vec grey = load(rows[MARGIN][TOTAL_GREY] + x), edges = load(rows[MARGIN][TOTAL_EDGES] + x);
        vec energy = each_lane(CALM), contrast = 25 * grey, gain;
        UNROLLED for (k = 0; k <= 2 * MARGIN; k++) {
            energy += load(rows[k][WIDE_EDGES] + x);
            contrast -= load(rows[k][WIDE_GREY] + x);
        }
        gain = quotient(3 << 21, energy);
        store_cells(to + x, GREY, grey >> 3);
        store_cells(to + x, CONTRAST, greatest(64 + shift_signed(high_product(contrast, gain), 3), each_lane(0)));
        store_cells(to + x, EDGES, edges >> 5);
        store_cells(to + x, RELATIVE_EDGES, high_product(edges, gain));
        UNROLLED for (k = 0; k < 6; k++) {
            const vec bin = load(rows[MARGIN - 1][k] + x) + 2 * load(rows[MARGIN][k] + x) + load(rows[MARGIN + 1][k] + x);
            store_cells(to + x, BIN_0 + k, high_product(bin >> 1, gain));
        }
    }
    if (m->from->colour) {
        add_colour_rows(m);
        for (x = 0; x < columns; x += LANES)
            for (k = 0; k < 2; k++)
                store_bytes(to + (BLUE + k) * TILE_STRIDE + x, load(m->totals[k] + x));
    }
}
