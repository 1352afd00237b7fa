/* ---- Resizing a tile, a row at a time ---------------------------------------------------- */

#define ROW_VECTORS (TILE_STRIDE / LANES)
#define MOST_LOADS 8

typedef struct {
    vec places[ROW_VECTORS]; /* of each pixel's two sources, counted from its block's start */
    vec shares[ROW_VECTORS];
    vec blended[2][ROW_VECTORS]; /* two source rows, resized across */
    int32_t starts[TILE_STRIDE / 8];
    blend columns[TILE_STRIDE];
    int32_t held[2]; /* which source rows those are */
    int32_t vectors;
    int32_t loads; /* of 16 source bytes that a block of 8 pixels needs; 0 where too many */
} resizer;

/* For the pixels from the one before `left` on. That one only has to be some pixel. */
static void plan_resize(resizer *r, const image_type *image, const level *at, int32_t left,
                        int32_t vectors)
{
    const int32_t count = vectors * LANES;
    const blend *columns = r->columns;
    int32_t x, span = 0;
    plan_columns(image, at, left, count - 1, r->columns + 1);
    r->columns[0] = r->columns[1];
    for (x = 0; x < count; x += 8)
        span = larger(span, columns[x + 7].upper - columns[x].lower + 1);
    r->loads = parts_of(span, 16);
    if (r->loads > MOST_LOADS || 16 * r->loads > image->width)
        r->loads = 0;
    for (x = 0; x < count; x++) {
        const int32_t start = smaller(columns[x & ~7].lower, image->width - 16 * r->loads);
        r->starts[x / 8] = start;
        r->places[x / LANES][x % LANES] =
            (uint16_t)((columns[x].lower - start) + 256 * (columns[x].upper - start));
        r->shares[x / LANES][x % LANES] = (uint16_t)columns[x].share;
    }
    r->vectors = vectors;
    r->held[0] = r->held[1] = -1;
}

INLINE void blend_vectors(const resizer *r, const uint8_t *row, vec *to, const int32_t loads)
{
    typedef uint8_t bytes __attribute__((vector_size(VECTOR_BYTES)));
    const int32_t vectors = r->vectors;
    int32_t i, load_index;
    for (i = 0; i < vectors; i++) {
        bytes places = (bytes)r->places[i];
        vec pairs = {0};
        for (load_index = 0; load_index < loads; load_index++, places -= 16) {
            const vec sources = load_blocks(row + 16 * load_index, r->starts + i * (LANES / 8));
            /* Only the places from 0 to 15 may pick a byte. */
            pairs |= pick_bytes(sources, (vec)(loads == 1 ? places : places | (places + 0x70)));
        }
        to[i] = (pairs << 8) + r->shares[i] * ((pairs >> 8) - (pairs & 255));
    }
}

static const vec *blended_row(resizer *r, const image_type *image, int32_t y)
{
    const uint8_t *row = image_row(image, y);
    vec *to = r->blended[y & 1];
    int32_t x;
    if (r->held[y & 1] == y)
        return to;
    r->held[y & 1] = y;
    if (r->loads == 1)
        blend_vectors(r, row, to, 1);
    else if (r->loads == 2)
        blend_vectors(r, row, to, 2);
    else if (r->loads)
        blend_vectors(r, row, to, r->loads);
    else
        for (x = 0; x < r->vectors * LANES; x++)
            to[x / LANES][x % LANES] = (uint16_t)blend_pair(row, r->columns[x]);
    return to;
}

/* The blend needs 24 bits, so the high and the low bytes are blended apart. */
INLINE vec blend_rows(vec above, vec below, uint16_t share)
{
    const uint16_t rest = (uint16_t)(256 - share);
    const vec high = (above >> 8) * rest + (below >> 8) * share;
    const vec low = above * rest + below * share - (high << 8);
    return (high + (low >> 8) + 128) >> 8;
}
