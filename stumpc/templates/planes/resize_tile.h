/* ---- Resizing a tile, a row at a time ---------------------------------------------------- */

#define ROW_VECTORS (TILE_STRIDE / LANES)
#define MOST_LOADS 8

/* How the two source pixels of each resized one come to share a lane. */
enum {
    BY_BLOCKS,  /* a byte shuffle, from loads of 16 bytes for each 8 pixels */
    BY_VECTORS, /* neighbours are already a lane of a vector that starts at an even or an odd pixel */
    ONE_BY_ONE
};
#define USUAL_WAY (VECTOR_BYTES == 64 ? BY_VECTORS : BY_BLOCKS)

typedef struct {
    vec places[ROW_VECTORS];     /* of each pixel's sources, counted from the start of its loads */
    vec weights[2][ROW_VECTORS]; /* for the lane of the pair, and for its high byte */
    vec blended[2][ROW_VECTORS]; /* two source rows, resized across */
    int32_t starts[TILE_STRIDE / 8];
    blend columns[TILE_STRIDE];
    int32_t held[2]; /* which source rows those are */
    int32_t vectors, way, loads;
} resizer;

/* The most source pixels that so many resized ones in a row come from. */
static int32_t widest_span(const resizer *r, int32_t length)
{
    int32_t x, span = 0;
    for (x = 0; x < r->vectors * LANES; x += length)
        span = larger(span, r->columns[x + length - 1].upper - r->columns[x].lower + 1);
    return span;
}

INLINE void plan_pixel(resizer *r, uint32_t x, int32_t place, int32_t share)
{
    const uint16_t lanes[3] = {(uint16_t)place, (uint16_t)(256 - share), (uint16_t)(share - 256 * (256 - share))};
    memcpy((char *)r->places + 2 * x, lanes, 2);
    memcpy((char *)r->weights[0] + 2 * x, lanes + 1, 2);
    memcpy((char *)r->weights[1] + 2 * x, lanes + 2, 2);
}

static void plan_blocks(resizer *r, int32_t width)
{
    const blend *columns = r->columns;
    uint32_t x;
    r->loads = parts_of(widest_span(r, 8), 16);
    r->way = r->loads > MOST_LOADS || 16 * r->loads > width ? ONE_BY_ONE : BY_BLOCKS;
    for (x = 0; x < (uint32_t)r->vectors * LANES; x++) {
        const int32_t start = r->starts[x / 8] = smaller(columns[x & ~7u].lower, width - 16 * r->loads);
        plan_pixel(r, x, (columns[x].lower - start) + 256 * (columns[x].upper - start), columns[x].share);
    }
}

#if VECTOR_BYTES == 64
/* Returns 0 if they do not suit. */
static int plan_vectors(resizer *r, int32_t width, pitch_type pitch)
{
    const blend *columns = r->columns;
    uint32_t x;
    r->loads = parts_of(widest_span(r, LANES), VECTOR_BYTES);
    r->way = BY_VECTORS;
    if ((SPARSE && half_pitch(pitch) > 1) || r->loads > MOST_LOADS || VECTOR_BYTES * r->loads >= width)
        return 0;
    for (x = 0; x < (uint32_t)r->vectors * LANES; x++) {
        const int32_t start = smaller(columns[x / LANES * LANES].lower, width - 1 - VECTOR_BYTES * r->loads);
        const int is_last = columns[x].lower == width - 1; /* which has no neighbour to its right */
        const int32_t pair = columns[x].lower - is_last - start;
        r->starts[x / LANES] = start;
        plan_pixel(r, x, (pair & ~63) + (pair & 1) * LANES + (pair & 63) / 2, is_last ? 256 : columns[x].share);
    }
    return 1;
}
#endif

/* For the pixels from the one before `left` on. That one only has to be some pixel. */
static void plan_resize(resizer *r, const image_type *image, const level *at, int32_t left, int32_t vectors)
{
    plan_columns(image, at, left, vectors * LANES - 1, r->columns + 1);
    r->columns[0] = r->columns[1];
    r->vectors = vectors;
    r->held[0] = r->held[1] = -1;
#if VECTOR_BYTES == 64
    if (!plan_vectors(r, image->width, pitch_of(image->width, at->width)))
#endif
        plan_blocks(r, image->width);
}

INLINE vec pairs_by_blocks(const resizer *r, const uint8_t *row, int32_t i, const int32_t loads)
{
    typedef uint8_t bytes __attribute__((vector_size(VECTOR_BYTES)));
    bytes places = (bytes)r->places[i];
    vec pairs = {0};
    int32_t turn;
    for (turn = 0; turn < loads; turn++, places -= 16) {
        const vec sources = load_blocks(row + 16 * turn, r->starts + i * (LANES / 8));
        /* Only the places from 0 to 15 may pick a byte. */
        pairs |= pick_bytes(sources, (vec)(loads == 1 ? places : places | (places + 0x70)));
    }
    return pairs;
}

INLINE vec pairs_of(const resizer *r, const uint8_t *row, int32_t i, const int way, const int32_t loads)
{
#if VECTOR_BYTES == 64
    if (way == BY_VECTORS) {
        const uint8_t *from = row + r->starts[i];
        vec places = r->places[i], pairs = pick_lanes(load(from), load(from + 1), places);
        int32_t turn;
        for (turn = 1; turn < loads; turn++) {
            from += VECTOR_BYTES, places -= VECTOR_BYTES;
            pairs = add_where(where_greater(places, ~constant(0)), pairs, pick_lanes(load(from), load(from + 1), places) - pairs);
        }
        return pairs;
    }
#endif
    (void)way;
    return pairs_by_blocks(r, row, i, loads);
}

INLINE void blend_pairs(const resizer *r, const uint8_t *row, vec *to, const int way, const int32_t loads)
{
    const int32_t vectors = r->vectors;
    int32_t i;
    for (i = 0; i < vectors; i++) {
        const vec pairs = pairs_of(r, row, i, way, loads);
        to[i] = pairs * r->weights[0][i] + (pairs >> 8) * r->weights[1][i];
    }
}

static void blend_across(const resizer *r, const uint8_t *row, vec *to)
{
    int32_t x;
    if (r->way == USUAL_WAY && r->loads == 2)
        blend_pairs(r, row, to, USUAL_WAY, 2);
    else if (r->way != ONE_BY_ONE)
        blend_pairs(r, row, to, r->way, r->loads);
    else
        for (x = 0; x < r->vectors * LANES; x++)
            to[x / LANES][x % LANES] = (uint16_t)blend_pair(row, r->columns[x]);
}

/* A source row, resized across. Each is kept, since the next resized row often needs it too. */
INLINE const vec *blended_row(resizer *r, const image_type *image, int32_t y)
{
    vec *to = r->blended[y & 1];
    if (r->held[y & 1] != y && r->way == USUAL_WAY && r->loads == 1)
        blend_pairs(r, image_row(image, y), to, USUAL_WAY, 1);
    else if (r->held[y & 1] != y)
        blend_across(r, image_row(image, y), to);
    r->held[y & 1] = y;
    return to;
}

/* The blend needs 24 bits. */
INLINE vec blend_rows(vec above, vec below, uint16_t share)
{
#if VECTOR_BYTES == 64 /* a difference that wraps makes the high product too large by its factor */
    const vec factor = constant(share * 0x01000100u);
    const vec rise = (vec)_mm512_mulhi_epu16(RAW(below - above), RAW(factor));
    return add_where(_mm512_cmpgt_epu16_mask(RAW(above), RAW(below)), above + 128 + rise, -factor) >> 8;
#else /* so the high and the low bytes are blended apart */
    const uint16_t rest = (uint16_t)(256 - share);
    const vec high = (above >> 8) * rest + (below >> 8) * share;
    const vec low = above * rest + below * share - (high << 8);
    return (high + (low >> 8) + 128) >> 8;
#endif
}
