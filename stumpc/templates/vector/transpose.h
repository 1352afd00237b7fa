/* ---- Transposing the corners of scattered windows, so that they share vectors ------------ */

#define CORNERS_ACROSS (WINDOW_WIDTH + 1)
#define CORNER_ROWS (WINDOW_HEIGHT + 1)
#define VECTOR_BLOCKS (VECTOR_BYTES / 16)

INLINE void zip_halves(vec *to, const vec *from)
{
    int i;
    UNROLLED for (i = 0; i < 4; i++) {
        to[2 * i] = zip_low(from[i], from[i + 4]);
        to[2 * i + 1] = zip_high(from[i], from[i + 4]);
    }
}

/* Up to a vector of corners in a row. `chunks` has a bit for each 8 of them that are in use. */
INLINE void transpose_span(const uint16_t *first, const uint32_t *places, const int width, uint32_t chunks, vec *to)
{
    vec blocks[8][VECTOR_BLOCKS], a[8], b[8];
    int i, j;
    UNROLLED for (i = 0; i < 8; i++) {
        UNROLLED for (j = 0; j < VECTOR_BLOCKS; j++)
            blocks[i][j] = load(first + corner_at(places + VECTOR_BLOCKS * i, j));
        transpose_blocks(blocks[i]);
    }
    UNROLLED for (j = 0; j < (width + 7) / 8; j++) {
        if (VECTOR_BLOCKS > 1 && !(chunks >> j & 1))
            continue;
        UNROLLED for (i = 0; i < 8; i++)
            a[i] = blocks[i][j];
        zip_halves(b, a);
        zip_halves(a, b);
        zip_halves(b, a);
        UNROLLED for (i = 0; i < 8; i++)
            if (8 * j + i < width)
                to[8 * j + i] = b[i];
    }
}

/* The order of the places is that in which they are read. */
INLINE uint32_t place_of_lane(int32_t lane) { return (uint32_t)lane % 8 * VECTOR_BLOCKS + (uint32_t)lane / 8; }

static __attribute__((noinline)) void transpose(const uint16_t *sums, const uint32_t *places, const uint32_t *chunks, vec *to)
{
    enum { REST = CORNERS_ACROSS % LANES, WHOLE = CORNERS_ACROSS - REST };
    int32_t row, x;
    for (row = 0; row < (1 + HAS_TILTED) * CORNER_ROWS; row++, to += CORNERS_ACROSS) {
        const uint16_t *first = sums + row / CORNER_ROWS * TILE_PLANE + row % CORNER_ROWS * TILE_STRIDE;
        uint32_t used = chunks[row];
        __asm__("" : "+r"(first), "+r"(places)); /* or each window gets a pointer of its own, in memory */
        for (x = 0; x < WHOLE; x += LANES, used >>= VECTOR_BLOCKS)
            if (used % (1 << VECTOR_BLOCKS))
                transpose_span(first + x, places, LANES, used, to + x);
        if (REST > 0 && used)
            transpose_span(first + WHOLE, places, REST, used, to + WHOLE);
    }
}
