/* ---- The exact check of the windows that passed the filter ------------------------------- */

/* As `load_block`, but the pixels are read back from the tile instead of being resized again. */
static void open_tile_region(scanner *s, const planes *p, region tile, region origins)
{
    typedef uint8_t bytes __attribute__((vector_size(LANES)));
    uint8_t pixels[BLOCK_STRIDE + LANES];
    int32_t width, x, y;
    if (OPENCV_SCAN)
        origins.left = larger(origins.left - BLOCK_MARGIN, tile.left);
    width = origins.right - origins.left + WINDOW_WIDTH - 1;
    s->exact->holds = origins;
    start_block(s->exact, width);
    for (y = 0; y < origins.bottom - origins.top + WINDOW_HEIGHT - 1; y++) {
        const uint16_t *above = p->plain + (origins.top - tile.top + y) * TILE_STRIDE + origins.left - tile.left;
        for (x = 0; x < width; x += LANES) {
            const uint16_t *a = above + x, *c = a + TILE_STRIDE;
            const bytes row = __builtin_convertvector(load(a) - load(a + 1) - load(c) + load(c + 1), bytes);
            memcpy(pixels + x, &row, sizeof row);
        }
        add_block_row(s->exact, y, pixels, width);
    }
}

static void check_survivor(scanner *s, filter_memory *f, region tile, int32_t column, int32_t row)
{
    const int32_t x = tile.left + column, y = tile.top + row;
    sample window;
    if (open_window(s->exact, x, y, &window)) {
#if LONG_SUM
        take_seat(s, &f->waiting, window, x, y);
#else
        verdict found = {0, 0, 0, 0, 0, 0};
        found.proven = f->proven[row * TILE_STRIDE + column];
        if (run_rule(s->model, s->model->rules, window, TO_SCORE, &found) != REJECTED &&
            !(OPENCV_SCAN && is_skipped(s, x, y)))
            record(s, x, y, &found);
#endif
    }
}

/* Hits cluster, so the survivors are checked a few rows of 32 columns at a time. */
static void check_survivors(scanner *s, filter_memory *f, region tile)
{
    int32_t x, y;
    for (; f->marked; f->marked &= f->marked - 1) {
        uint32_t *marks = f->marks[__builtin_ctz(f->marked)];
        x = 32 * __builtin_ctz(f->marked);
        for (y = 0; y < tile.bottom - tile.top; y++) {
            const int32_t top = y, limit = smaller(top + BLOCK_ROWS, tile.bottom - tile.top);
            uint32_t columns = marks[y];
            region around;
            int32_t next;
            if (!columns)
                continue;
            for (next = y + 1; next < smaller(y + WINDOW_HEIGHT / 2, limit); next++) {
                columns |= marks[next];
                y = marks[next] ? next : y;
            }
            around.left = tile.left + x + __builtin_ctz(columns);
            around.right = tile.left + x + 32 - __builtin_clz(columns);
            around.top = tile.top + top;
            around.bottom = tile.top + y + 1;
            open_tile_region(s, &f->tile, tile, around);
            for (next = top; next <= y; next++)
                for (columns = marks[next]; columns; columns &= columns - 1)
                    check_survivor(s, f, tile, x + __builtin_ctz(columns), next);
        }
    }
#if LONG_SUM
    clear_bench(s, &f->waiting);
#endif
}
