/* ---- Upright features whose corners are known to the C compiler -------------------------- */

/* Each is a grid, with the same weights down each of its columns. The rows are combined first.
 * With AVX-512 a load that is not aligned costs double, so there they are combined for two aligned
 * vectors, which the columns share, and one shuffle then brings each column into place. */
#define ROW(y) load(column + (y) * STRIP_ROW_BYTES)

INLINE vec two_rows(const uint8_t *column, int a, int b) { return ROW(a) - ROW(b); }
INLINE vec three_rows(const uint8_t *column, int a, int b, int c) { return (ROW(a) - ROW(b)) + (ROW(c) - ROW(b)); }

/* One multiplication, which the C compiler would turn into a shift and an addition. */
INLINE vec times(uint16_t multiplier, vec v)
{
    return multiplier == 1 ? v : multiplier == 2 ? v + v : settled(constant(multiplier * 0x10001u)) * v;
}

INLINE vec four_rows(const uint8_t *column, int a, int b, int c, int d, uint16_t multiplier)
{
    return ROW(a) - ROW(b) + times(multiplier, ROW(c) - ROW(d));
}

#if VECTOR_BYTES == 64
INLINE vec slide(vec low, vec high, uint32_t lanes)
{
#if defined(__AVX512F__) && !defined(__clang__) /* Clang finds this cheaper shuffle by itself */
    if (__builtin_constant_p(lanes) && lanes && lanes % 2 == 0)
        return (vec)_mm512_alignr_epi32(RAW(high), RAW(low), lanes / 2);
#endif
    return lanes ? pick_lanes(low, high, lane_numbers() + (uint16_t)lanes) : low;
}

#define COLUMN(x, rows, ...)                                                             \
    slide(rows(window + strip_column(x, step) / LANES * VECTOR_BYTES, __VA_ARGS__),      \
          rows(window + (strip_column(x, step) / LANES + 1) * VECTOR_BYTES, __VA_ARGS__), strip_column(x, step) % LANES)
#else
#define COLUMN(x, rows, ...) rows(window + strip_offset(x, 0, 0, step), __VA_ARGS__)
#endif

INLINE vec rectangle(const uint8_t *window, int step, uint32_t left, uint32_t right, int top, int bottom)
{
    return COLUMN(right, two_rows, bottom, top) - COLUMN(left, two_rows, bottom, top);
}

INLINE vec edge_across(const uint8_t *window, int step, uint32_t a, uint32_t b, uint32_t c, int near_y, int far_y)
{
    const vec middle = COLUMN(b, two_rows, near_y, far_y);
    return (COLUMN(a, two_rows, near_y, far_y) - middle) + (COLUMN(c, two_rows, near_y, far_y) - middle);
}

INLINE vec edge_down(const uint8_t *window, int step, int a, int b, int c, uint32_t near_x, uint32_t far_x)
{
    return COLUMN(near_x, three_rows, a, b, c) - COLUMN(far_x, three_rows, a, b, c);
}

INLINE vec line_across(const uint8_t *window, int step, uint32_t a, uint32_t b, uint32_t c, uint32_t d, int near_y,
                       int far_y, uint16_t multiplier)
{
    return COLUMN(a, two_rows, near_y, far_y) - COLUMN(b, two_rows, near_y, far_y) +
           times(multiplier, COLUMN(c, two_rows, near_y, far_y) - COLUMN(d, two_rows, near_y, far_y));
}

INLINE vec line_down(const uint8_t *window, int step, int a, int b, int c, int d, uint32_t near_x, uint32_t far_x,
                     uint16_t multiplier)
{
    return COLUMN(near_x, four_rows, a, b, c, d, multiplier) - COLUMN(far_x, four_rows, a, b, c, d, multiplier);
}

INLINE vec checker(const uint8_t *window, int step, uint32_t left, uint32_t centre, uint32_t right, int a, int b, int c)
{
    const vec middle = COLUMN(centre, three_rows, a, b, c);
    return (COLUMN(left, three_rows, a, b, c) - middle) + (COLUMN(right, three_rows, a, b, c) - middle);
}

#if HAS_LBP
INLINE vec lbp_grid(const uint8_t *window, int step, uint32_t left, int top, uint32_t width, int height, const uint32_t *set)
{
    const uint16_t to_signed = width * (uint32_t)height > 128 ? 0x8000 : 0;
    vec columns[4][3];
#define LBP_ROW(x, y) settled(COLUMN(left + x * width, two_rows, top + (y + 1) * height, top + y * height))
#define LBP_COLUMN(x, bias) \
    columns[x][0] = LBP_ROW(x, 0) ^ bias, columns[x][1] = LBP_ROW(x, 1) ^ bias, columns[x][2] = LBP_ROW(x, 2) ^ bias
    LBP_COLUMN(0, 0), LBP_COLUMN(1, to_signed), LBP_COLUMN(2, 0), LBP_COLUMN(3, to_signed);
    return lbp(cells_of_columns(columns), set);
}
#endif
