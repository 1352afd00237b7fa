/* ---- Features of a vector of windows, in 16 bits ----------------------------------------- */

/* The kinds of feature. Each has corners, and some have numbers. */
enum {
    EDGE,     /* a - b + c - d + 2 (e - f) */
    LINE,     /* a - b + c - d + multiplier (e - f + g - h) */
    CHECKER,  /* a + b + c + d - 2 (e + f + g + h) + 4 i */
    PIECES,   /* rectangles; their count, an offset, and a weight in 65536ths for each */
    LBP,      /* the 4 corners along the top, and those down the left; a set of 256 bits */
    LARGE_LBP /* rectangles that make up each cell; their count a cell, and the set */
};

INLINE uint32_t count_corners(const int kind, const uint32_t *numbers)
{
    return kind == EDGE ? 6 : kind == LINE || kind == LBP ? 8 : kind == CHECKER ? 9 : (kind == PIECES ? 4 : 36) * *numbers;
}

INLINE uint32_t count_numbers(const int kind, const uint32_t *numbers)
{
    return kind < PIECES ? 0 : kind == PIECES ? 2 + *numbers : kind == LBP ? 8 : 9;
}

/* Beside loads of 64 bytes, a scalar load costs as much as one of them. So these come in pairs. */
INLINE size_t corner_at(const uint32_t *corners, int i)
{
#if VECTOR_BYTES == 64
    uint64_t pair;
    memcpy(&pair, corners + i / 2 * 2, sizeof pair);
    __asm__("" : "+r"(pair));
    return i % 2 ? pair >> 32 : (uint32_t)pair;
#else
    return corners[i];
#endif
}

#define CORNER(i) load(window + corner_at(corners, i) * scale)
#define PIECE(i) (CORNER(i) - CORNER(i + 1) + CORNER(i + 2) - CORNER(i + 3))

INLINE vec weighed_piece(vec sum, uint32_t weight) { return high_product(sum ^ 0x8000, constant(weight)); }

#if HAS_LBP
/* The cells around the centre, clockwise from the top left. Those that are darker than it make the
 * complement of the code, for which the set has a bit. `in_set` reads what a look-up finds. */
static const int RING_X[8] = {0, 1, 2, 2, 2, 1, 0, 0};
static const int RING_Y[8] = {0, 0, 0, 1, 2, 2, 2, 1};

#if VECTOR_BYTES == 64
INLINE vec look_up_code(vec centre, const vec *ring, const uint32_t *set)
{
    const __m256i words = _mm256_loadu_si256((const __m256i *)(const void *)set);
    const vec none = {0};
    vec word = none, bit = settled(none + 1);
    int i;
    bit = add_where(where_greater(centre, ring[7]), bit, bit);
    UNROLLED for (i = 0; i < 4; i++) {
        word = add_where(where_greater(centre, ring[i]), word, settled(none + (uint16_t)(8 >> i)));
        if (i < 3)
            bit = (vec)_mm512_mask_mullo_epi16(RAW(bit), where_greater(centre, ring[6 - i]), RAW(bit),
                                               RAW(settled(none + (uint16_t)(1 << (2 << i)))));
    }
    return bit & (vec)_mm512_permutexvar_epi16(RAW(word), _mm512_castsi256_si512(words));
}

INLINE lane_mask in_set(vec found) { return _mm512_test_epi16_mask(RAW(found), RAW(found)); }
#else
INLINE vec look_up_code(vec centre, const vec *ring, const uint32_t *set)
{
    static const uint8_t powers[16] = {1, 2, 4, 8, 16, 32, 64, 128};
    const vec lower = repeat_block(set);
    vec bit = {0}, byte = {0};
    int i;
    UNROLLED for (i = 7; i > 4; i--) /* an average with a mask shifts it in at the top */
        bit = average(bit, greater(centre, ring[i]));
    UNROLLED for (i = 4; i > 0; i--)
        byte = average(byte, greater(centre, ring[i]));
    bit = pick_bytes(repeat_block(powers), bit >> 13 | 0x8000);
    byte = pick_bytes(lower, byte >> 12) ^ (pick_bytes(lower ^ repeat_block(set + 4), byte >> 12) & greater(centre, ring[0]));
    return (vec)((byte & bit) == bit);
}

INLINE lane_mask in_set(vec found) { return found; }
#endif

/* A grid's cells, from the differences down its four columns, which make their sums signed. */
typedef struct {
    vec centre, ring[8];
} lbp_cells;

INLINE lbp_cells cells_of_columns(vec columns[4][3])
{
    lbp_cells cells;
    int i;
    cells.centre = columns[2][1] - columns[1][1];
    UNROLLED for (i = 0; i < 8; i++)
        cells.ring[i] = columns[RING_X[i] + 1][RING_Y[i]] - columns[RING_X[i]][RING_Y[i]];
    return cells;
}

INLINE lbp_cells cells_at(const uint32_t *corners, const uint8_t *window, const size_t scale)
{
    vec columns[4][3], above[4];
    int x, y;
    UNROLLED for (y = 0; y < 4; y++) {
        const uint8_t *row = window + (y ? corner_at(corners, 4 + y) - corner_at(corners, 0) : 0) * scale;
        __asm__("" : "+r"(row)); /* or all 16 offsets would be kept, in memory */
        UNROLLED for (x = 0; x < 4; x++) { /* one corner of each cell makes its sum signed */
            const vec corner = load(row + corner_at(corners, x) * scale) ^ (uint16_t)(x & y & 1 ? 0x8000 : 0);
            if (y)
                columns[x][y - 1] = settled(corner - above[x]);
            above[x] = corner;
        }
    }
    return cells_of_columns(columns);
}

INLINE vec lbp(lbp_cells cells, const uint32_t *set) { return look_up_code(cells.centre, cells.ring, set); }

/* The centre comes first, then the ring. */
static __attribute__((unused)) vec large_lbp(const uint32_t *numbers, const uint32_t *corners, const uint8_t *window,
                                             size_t scale)
{
    wide even[9] = {{0}}, odd[9] = {{0}};
    vec ring[8]; /* -1 where darker than the centre */
    uint32_t cell, piece;
    for (cell = 0; cell < 9; cell++) {
        for (piece = 0; piece < numbers[0]; piece++, corners += 4) {
            even[cell] += even_lanes(PIECE(0));
            odd[cell] += odd_lanes(PIECE(0));
        }
        if (cell)
            ring[cell - 1] = (vec)((wide)(even[0] > even[cell]) >> 16 | (wide)(odd[0] > odd[cell]) << 16);
    }
    return look_up_code(constant(0), ring, numbers + 1);
}
#endif

/* A Haar feature's value, or what an LBP code finds in its set. */
INLINE vec feature(const int kind, const uint32_t *numbers, const uint32_t *corners, const uint8_t *window,
                   const size_t scale, vec multiplier)
{
    vec inner;
    uint32_t i;
    switch (kind) {
    case EDGE:
        inner = CORNER(4) - CORNER(5);
        return PIECE(0) + inner + inner;
    case LINE:
        return PIECE(0) + multiplier * PIECE(4);
    case CHECKER:
        inner = CORNER(8) + CORNER(8) - CORNER(4) - CORNER(5) - CORNER(6) - CORNER(7);
        return CORNER(0) + CORNER(1) + CORNER(2) + CORNER(3) + inner + inner;
#if HAS_LBP
    case LBP:
        return lbp(cells_at(corners, window, scale), numbers);
    case LARGE_LBP:
        return large_lbp(numbers, corners, window, scale);
#endif
    default:
        for (inner = constant(numbers[1]), i = 0; i < numbers[0]; i++, corners += 4)
            inner += weighed_piece(PIECE(0), numbers[2 + i]);
        return inner;
    }
}

/* A threshold is a factor on the deviation and, for pieces, an allowance for their rounding. */
#define THRESHOLD_WORDS(kind) (kind >= LBP ? 0 : kind == PIECES ? 2 : 1)

/* The lanes whose value is above the threshold or, with `is_above` 0, the others. */
INLINE lane_mask on_side(const int is_above, const int kind, vec value, const uint32_t *threshold, vec deviation)
{
    vec bar;
#if HAS_LBP
    if (kind >= LBP)
        return is_above ? in_set(value) : ~in_set(value);
#endif
    bar = high_product(constant(threshold[0]), deviation);
    if (kind == PIECES)
        bar += constant(threshold[1]);
    return is_above ? where_greater(value, bar) : where_not_greater(value, bar);
}
