/* ---- A strip: the part of the planes that one band reads, laid out for its vectors ------- */

/* Where windows are two pixels apart, a row holds its even columns and then its odd ones.
 * A load that straddles two cache lines costs double. So a narrow vector is stored with a copy of
 * the next one beside it, and any load starts in the first half of such a cell. */
#define STRIP_HALF (BAND_WINDOWS + (WINDOW_WIDTH / 2 + 15) / 16 * 16)
#define STRIP_CELLS (2 * STRIP_HALF / LANES)
#define CELL_VECTORS (VECTOR_BYTES < 64 ? 2 : 1)
#define CELL_BYTES (CELL_VECTORS * VECTOR_BYTES)
#define STRIP_ROW_BYTES ((1 + HAS_TILTED) * STRIP_CELLS * CELL_BYTES)

typedef vec strip_cell[CELL_VECTORS];
typedef strip_cell strip_row[1 + HAS_TILTED][STRIP_CELLS];

INLINE uint32_t strip_column(uint32_t x, int32_t step) { return step == 1 ? x : x / 2 + x % 2 * STRIP_HALF; }

/* The bytes from a window's corner to its point (x, y) of a plane. */
INLINE uint32_t strip_offset(uint32_t x, uint32_t y, uint32_t plane, int32_t step)
{
    const uint32_t column = strip_column(x, step);
    return y * STRIP_ROW_BYTES + (plane * STRIP_CELLS + column / LANES) * CELL_BYTES + column % LANES * 2;
}

INLINE void fill_cells(strip_cell *cells, const uint16_t *row, const int step)
{
    enum { HALVES = STRIP_CELLS, WHOLE = (BAND_WINDOWS + WINDOW_WIDTH + LANES - 1) / LANES };
    const int count = step == 1 ? WHOLE : STRIP_CELLS;
    int i;
    UNROLLED for (i = 0; i < count; i++) {
        const int a = 2 * i, b = 2 * i + 1; /* each half of a cell comes from one vector of the row */
        const vec columns = step == 1 ? load(row + i * LANES)
                                      : alternate_lanes(load(row + a % HALVES * LANES), a / HALVES,
                                                        load(row + b % HALVES * LANES), b / HALVES);
        cells[i][0] = columns;
        if (CELL_VECTORS > 1 && i)
            cells[i - 1][CELL_VECTORS - 1] = columns;
    }
}

static void fill_strip(strip_row *strip, const uint16_t *corner, int32_t rows, int32_t step)
{
    int32_t y, plane;
    for (y = 0; y < rows; y++, corner += TILE_STRIDE) {
        for (plane = 0; plane <= HAS_TILTED; plane++) {
            if (SPARSE || step == 2)
                fill_cells(strip[y][plane], corner + plane * TILE_PLANE, 2);
            else
                fill_cells(strip[y][plane], corner + plane * TILE_PLANE, 1);
        }
    }
}
