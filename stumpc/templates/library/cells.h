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
    const subject *of = (const subject *)frame;
    const size_t most_a_tile = (size_t)(TILE_COLUMNS * TILE_ROWS * of->forests->detector->views * of->turns);
    scanner s = {open_ladder(of, (const options_type *)options), tables[0], (scan_memory *)aligned(workspace),
                 (hit *)hits, 0, capacity, 0, 0, 0, 0};
    const int done = scan_tiles(&s, counter, capacity - most_a_tile);
    *count = s.count;
    return done;
}

static uint64_t measure_picture(const void *const *tables, int32_t width, int32_t height, int32_t max_angle)
{
    return subject_bytes(FOREST_OF(tables), width, height, max_angle);
}

static const void *make_picture(const void *const *tables, const void *source, int32_t heading, int32_t max_angle, void *memory)
{
    return open_subject(FOREST_OF(tables), (const pixel_source *)source, heading, max_angle, memory);
}

static size_t list_sheets(const void *const *tables, const void *frame, const void *options, void *sheets, size_t capacity)
{
    ladder at = open_ladder((const subject *)frame, (const options_type *)options);
    size_t count = 0;
    int32_t view;
    while (next_level(&at)) {
        for (view = 0; view < FOREST_OF(tables)->detector->views; view++) {
            const region r = windows_of(&at, at.forest->views + view, 0);
            const stumpc_sheet sheet = {at.pitch, at.level, view, r.left, r.top, r.right - r.left, r.bottom - r.top};
            if (!is_empty(r) && count++ < capacity)
                ((stumpc_sheet *)sheets)[count - 1] = sheet;
        }
    }
    return count;
}

/* The places are grids of the scan's window, or else poses of the last crop of its first second stage. */
static void cut_cells(const void *const *tables, const void *frame, const void *places, size_t count, int are_poses,
                      void *workspace, void *results)
{
    const forest_tables *forest = FOREST_OF(tables);
    const detector_row *window = forest->detector;
    const step_row *last = are_poses ? forest->steps + forest->stages->steps - 1 : NULL;
    const int32_t columns = last ? last->columns : window->columns, rows = last ? last->rows : window->rows;
    const picture *from = &((const subject *)frame)->frame;
    scan_memory *memory = (scan_memory *)aligned(workspace);
    uint8_t *cells = (uint8_t *)results;
    int32_t channel, y;
    size_t i;
    for (i = 0; i < count; i++, cells += channels_of(window) * rows * columns) {
        if (!last)
            open_channels(&memory->maker, from, ((const grid *)places)[i], columns, window->cell_bits);
#if HAS_SECOND_STAGE
        else
            open_crop(&memory->maker, from, forest->stages, last, ((const pose *)places)[i]);
#endif
        for (y = 0; y < rows; y++) {
            make_cells(&memory->maker, memory->cells[0]);
            for (channel = 0; channel < channels_of(window); channel++)
                memcpy(cells + (channel * rows + y) * columns, memory->cells[0] + channel * TILE_STRIDE, (size_t)columns);
        }
    }
}

static int32_t suppress_hits(const void *const *tables, void *hits, int32_t count, int32_t threshold)
{
    return suppress(FOREST_OF(tables), (hit *)hits, count, threshold);
}

static void propose(const void *const *tables, const void *groups, int32_t count, void *found)
{
    int32_t i;
    for (i = 0; i < count; i++)
        ((finding *)found)[i] = finding_of(FOREST_OF(tables), (const hit *)groups + i);
}

static int32_t refine_findings(const void *frame, void *found, int32_t count, void *spare_hits, void *workspace)
{
#if HAS_SECOND_STAGE
    const subject *of = (const subject *)frame;
    count = refine(of, of->forests->stages, (finding *)found, count, (hit *)spare_hits, (scan_memory *)aligned(workspace));
#endif
    return count;
}

static int32_t describe_groups(const void *frame, const void *options, void *groups, int32_t count, void *workspace, void *found)
{
    return describe((const subject *)frame, (const options_type *)options, (hit *)groups, count,
                    (scan_memory *)aligned(workspace), (finding *)found);
}

static const stumpc_cell_calls CELL_CALLS = {measure_picture, make_picture, list_sheets, cut_cells, suppress_hits,
                                             propose, refine_findings, describe_groups};

#define KERNELS VECTOR_BYTES, SCAN_BYTES, TILE_COLUMNS * TILE_ROWS, classify, scan, .cells = &CELL_CALLS
