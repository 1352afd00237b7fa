/* ---- The exact check of the windows that passed the filter ------------------------------- */

typedef struct {
    filter_memory filter;
#if EXACT_BATCHES
    exact_batch together;
#endif
    shelved_tile tiles[MOST_SHELVED];
    int32_t count;
    int32_t left, top, bottom; /* the free part of the last shelf */
} vector_scan;

/* As `load_block`, but the pixels are read back from the tile instead of being resized again. */
static void open_tile_region(scanner *s, const planes *p, const shelved_tile *from, region origins)
{
    const region tile = from->origins;
    typedef uint8_t bytes __attribute__((vector_size(LANES)));
    uint8_t pixels[BLOCK_STRIDE + LANES];
    int32_t width, x, y;
    if (OPENCV_SCAN)
        origins.left = larger(origins.left - BLOCK_MARGIN, tile.left);
    width = origins.right - origins.left + WINDOW_WIDTH - 1;
    s->exact->holds = origins;
    start_block(s->exact, width);
    for (y = 0; y < origins.bottom - origins.top + WINDOW_HEIGHT - 1; y++) {
        const uint16_t *above = p->sums + (from->top + origins.top - tile.top + y) * TILE_STRIDE + from->left + origins.left - tile.left;
        for (x = 0; x < width; x += LANES) {
            const uint16_t *a = above + x, *c = a + TILE_STRIDE;
            const bytes row = __builtin_convertvector(load(a) - load(a + 1) - load(c) + load(c + 1), bytes);
            memcpy(pixels + x, &row, sizeof row);
        }
        add_block_row(s->exact, y, pixels, width);
    }
}

static void check_survivor(scanner *s, vector_scan *v, int32_t x, int32_t y)
{
    verdict found = {0, 0, 0, 0, 0, 0};
    sample window;
    if (!open_window(s->exact, x, y, &window) || (OPENCV_SCAN && is_skipped(s, x, y)))
        return;
#if EXACT_BATCHES
    if (v->filter.program->outline->is_long) {
        add_to_exact_batch(s, &v->together, window, x, y);
        return;
    }
#endif
    (void)v;
    if (run_rule(s->model, s->model->rules, window, TO_SCORE, &found) != REJECTED)
        record(s, x, y, &found);
}

/* Hits cluster, so the survivors in the 32 columns from x on are checked a few rows at a time. */
static void check_survivors(scanner *s, vector_scan *v, const shelved_tile *tile, int32_t x)
{
    const uint32_t *marks = v->filter.marks[(tile->left + x) / 32] + tile->top;
    const int32_t left = tile->origins.left + x, rows = tile->origins.bottom - tile->origins.top;
    int32_t y;
    for (y = 0; y < rows; y++) {
        const int32_t top = y, limit = smaller(top + BLOCK_ROWS, rows);
        uint32_t columns = marks[y];
        region around;
        int32_t next;
        if (!columns)
            continue;
        for (next = y + 1; next < smaller(y + WINDOW_HEIGHT / 2, limit); next++) {
            columns |= marks[next];
            y = marks[next] ? next : y;
        }
        around.left = left + __builtin_ctz(columns);
        around.right = left + 32 - __builtin_clz(columns);
        around.top = tile->origins.top + top;
        around.bottom = tile->origins.top + y + 1;
        open_tile_region(s, &v->filter.tiles, tile, around);
        for (next = top; next <= y; next++)
            for (columns = marks[next]; columns; columns &= columns - 1)
                check_survivor(s, v, left + __builtin_ctz(columns), tile->origins.top + next);
    }
}

/* Takes the windows of every shelved tile to the end of the filter, which frees the planes. */
static void clear_shelves(scanner *s, vector_scan *v)
{
    const level at = s->at;
    const int32_t level_index = s->level_index;
    const shelved_tile *tile;
    int32_t x;
    empty_queues(&v->filter);
#if HAS_COARSE
    if (s->seeding) {
        gather_seeds(s, &v->filter, v->tiles, v->tiles + v->count);
        v->count = 0;
    }
#endif
    for (tile = v->tiles; tile < v->tiles + v->count; tile++) {
        s->at = tile->at, s->level_index = tile->level_index;
        for (x = 0; x < tile->origins.right - tile->origins.left; x += 32)
            if (v->filter.marked >> (tile->left + x) / 32 & 1)
                check_survivors(s, v, tile, x);
    }
    s->at = at, s->level_index = level_index;
    v->filter.marked = 0;
    v->count = v->left = v->top = v->bottom = 0;
}

static void start_regions(vector_scan *v, const filter_tables *program)
{
    start_filter(&v->filter, program);
    v->count = v->left = v->top = v->bottom = 0;
#if EXACT_BATCHES
    v->together.count = 0;
#endif
}

/* Scans any region of the scanner's level that fits a tile. Its hits may come only later. */
static void scan_region(scanner *s, vector_scan *v, region origins)
{
    const int32_t width = origins.right - origins.left + WINDOW_WIDTH, height = origins.bottom - origins.top + WINDOW_HEIGHT;
    shelved_tile tile = {s->at, s->level_index, origins, 0, 0};
    if (v->left + width > TILE_COLUMNS + WINDOW_WIDTH)
        v->left = 0, v->top = v->bottom;
    if (v->top + height > PLANE_ROWS || v->count == MOST_SHELVED)
        clear_shelves(s, v);
    tile.left = v->left, tile.top = v->top;
    v->tiles[v->count++] = tile;
    v->left += 32 * parts_of(width, 32);
    v->bottom = larger(v->bottom, v->top + height);
    filter_tile(&v->filter, tile.top * TILE_STRIDE + tile.left, s->image, &s->at, origins);
}

/* Records the hits that are still to come. */
static void finish_regions(scanner *s, vector_scan *v)
{
    clear_shelves(s, v);
#if EXACT_BATCHES
    if (v->together.count)
        empty_exact_batch(s, &v->together);
#endif
}
