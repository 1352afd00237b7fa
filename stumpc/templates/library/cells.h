/* ---- The library's functions for windows of cells ---------------------------------------- */

#define FOREST_OF(tables) ((const forest_tables *)(tables)[1])

static int32_t channels_of(const detector_row *window) { return window->colour ? RED + 1 : BLUE; }

static void classify(const void *const *tables, const void *samples, size_t count, int why, void *workspace, void *results)
{
    const detector_row *window = FOREST_OF(tables)->detector;
    scan_memory *memory = (scan_memory *)aligned(workspace);
    const sample in = {(const uint8_t *)memory->cells, FOREST_OF(tables)->features};
    const uint8_t *cells = (const uint8_t *)samples;
    int32_t channel, y;
    size_t i;
    clear_zeros(memory);
    for (i = 0; i < count; i++) {
        verdict found;
        for (channel = 0; channel < channels_of(window); channel++)
            for (y = 0; y < window->rows; y++, cells += window->columns)
                memcpy(memory->cells[y] + channel * TILE_STRIDE, cells, (size_t)window->columns);
        report(results, i, why, accepts((const exact_tables *)tables[0], in, (purpose)why, &found), &found);
    }
}

static int scan(const void *const *tables, const void *frame, const void *options, int64_t *counter,
                void *workspace, void *hits, size_t capacity, size_t *count)
{
    const forest_tables *forest = FOREST_OF(tables);
    scanner s = {open_ladder(forest, (const picture *)frame, (const options_type *)options), tables[0],
                 (scan_memory *)aligned(workspace), (hit *)hits, 0, capacity};
    const int done = scan_tiles(&s, counter, capacity - (size_t)(TILE_COLUMNS * TILE_ROWS * forest->detector->views));
    *count = s.count;
    return done;
}

static uint64_t measure_picture(const void *const *tables, int32_t width, int32_t height)
{
    return picture_bytes(FOREST_OF(tables), width, height);
}

static const void *make_picture(const void *const *tables, const void *source, void *memory)
{
    return open_picture(FOREST_OF(tables), (const pixel_source *)source, memory);
}

static size_t list_sheets(const void *const *tables, const void *frame, const void *options, void *sheets, size_t capacity)
{
    ladder at = open_ladder(FOREST_OF(tables), (const picture *)frame, (const options_type *)options);
    size_t count = 0;
    int32_t view;
    while (next_level(&at)) {
        for (view = 0; view < at.forest->detector->views; view++) {
            const region r = windows_of(&at, at.forest->views + view);
            const stumpc_sheet sheet = {at.pitch, at.level, view, r.left, r.top, r.right - r.left, r.bottom - r.top};
            if (!is_empty(r) && count++ < capacity)
                ((stumpc_sheet *)sheets)[count - 1] = sheet;
        }
    }
    return count;
}

static void cut_cells(const void *const *tables, const void *frame, const void *grids, size_t count, void *workspace, void *results)
{
    const detector_row *window = FOREST_OF(tables)->detector;
    const size_t columns = (size_t)window->columns, plane = columns * (size_t)window->rows;
    scan_memory *memory = (scan_memory *)aligned(workspace);
    uint8_t *cells = (uint8_t *)results;
    int32_t channel, y;
    size_t i;
    for (i = 0; i < count; i++, cells += (size_t)channels_of(window) * plane) {
        open_channels(&memory->maker, (const picture *)frame, ((const grid *)grids)[i], window->columns);
        for (y = 0; y < window->rows; y++) {
            make_cells(&memory->maker, memory->cells[0]);
            for (channel = 0; channel < channels_of(window); channel++)
                memcpy(cells + (size_t)channel * plane + (size_t)y * columns, memory->cells[0] + channel * TILE_STRIDE, columns);
        }
    }
}

static int32_t suppress_hits(const void *const *tables, void *hits, int32_t count, int32_t threshold)
{
    return suppress(FOREST_OF(tables), (hit *)hits, count, threshold);
}

static const stumpc_cell_calls CELL_CALLS = {measure_picture, make_picture, list_sheets, cut_cells, suppress_hits};

#define KERNELS VECTOR_BYTES, SCAN_BYTES, TILE_COLUMNS * TILE_ROWS, classify, scan, .cells = &CELL_CALLS
