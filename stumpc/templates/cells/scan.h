/* ---- The scan: every level, cut into tiles that share nothing ---------------------------- */

#define HELD_ROWS (WINDOW_ROWS + SPARE_ROWS)

typedef struct {
    uint8_t cells[HELD_ROWS][ROW_BYTES]; /* first, with the other arrays of vectors, to be aligned */
#if HAS_BATCHES && VECTOR_BYTES
    vec packed[WINDOW_ROWS * (CHANNELS + 1) * WINDOW_COLUMNS];
#endif
#if HAS_SECOND_STAGE
    crop_batch crops;
#endif
    channel_maker maker;
#if HAS_BATCHES && VECTOR_BYTES
    waiting_windows waiting[4][VIEW_COUNT];
    int32_t waiting_counts[4][VIEW_COUNT];
#endif
    region windows[4][VIEW_COUNT]; /* that each view tries at this level, for each quarter turn */
    int64_t aligner;       /* so that hits may follow */
} scan_memory;

#define SCAN_BYTES (sizeof(scan_memory) + 64)

typedef struct {
    ladder at;
    const void *exact;
    scan_memory *memory;
    hit *hits;
    size_t count, capacity;
    uint32_t wanted_turns;  /* a bit for each quarter turn that has windows at this level */
    int32_t left, top;      /* the level's cell that is first in the memory */
    uint64_t accepted;      /* more than the count, once the hits have not fitted */
} scanner;

/* An edge of a box in the window whose corner is at this cell, in the frame's pixels. */
static int32_t framed_edge(const ladder *at, int32_t corner, int32_t edge, int32_t low, int32_t high)
{
    const int64_t place = enlarged((int64_t)corner * (1 << (BOX_BITS + at->frame->cell_bits)) +
                                   larger(smaller(edge, 1 << 20), -(1 << 20)), at->pitch);
    return place < low ? low : place > high ? high : (int32_t)place;
}

/* A hit's view counts on through the quarter turns. Only a second stage gets boxes that are not cut
 * at the frame's edges. `moves` are the box regression's, if it has run already. */
static void add_hit(scanner *s, int32_t turn, int32_t index, const uint8_t *cells, score_type score, const int32_t *moves)
{
    const int32_t place = (int32_t)(cells - (const uint8_t *)s->memory->cells);
    const int32_t column = s->left + place % ROW_BYTES, row = s->top + place / ROW_BYTES;
    const ladder *at = &s->at;
    const view_row *view = at->forest->views + index;
    const int32_t beyond = HAS_SECOND_STAGE && view->stage >= 0 ? MAX_IMAGE_SIDE : 0;
    const int32_t width = at->frame->width + beyond, height = at->frame->height + beyond;
    int32_t edges[4], i;
    hit h;
    edges_of(view, edges);
    for (i = 0; moves && i < 4; i++)
        edges[i] += moves[i];
    if (HAS_REGRESSION && view->regression && !moves)
        regress(at->of->forests + turn, at->forest->parts + view->regression, cells, edges);
    turn_edges(edges, window_side(at->forest->detector), turn);
    h.x = framed_edge(at, column, edges[LEFT], -beyond, width - 1);
    h.y = framed_edge(at, row, edges[TOP], -beyond, height - 1);
    h.width = framed_edge(at, column, edges[RIGHT], h.x + 1, width) - h.x;
    h.height = framed_edge(at, row, edges[BOTTOM], h.y + 1, height) - h.y;
    h.score = h.total = score;
    h.view = turn * at->forest->detector->views + index;
    h.neighbors = 1, h.level = at->level, h.column = column, h.row = row, h.link = 0;
    if (!beyond && !has_wanted_size(at->options, turn % 2 ? h.height : h.width, turn % 2 ? h.width : h.height))
        return;
    if (s->count == s->capacity)
        s->count = make_room(at->forest, at->options, s->hits, s->count);
    if (s->count < s->capacity)
        s->hits[s->count++] = h;
    s->accepted++;
}

#if HAS_EXACT
/* With rules of the views' own, the exact rules are All(the first tests, Any(those rules)). */
static int exactly_accepts(const scanner *s, int32_t turn, int32_t index, const uint8_t *cells, score_type *score)
{
    const exact_tables *model = (const exact_tables *)s->exact;
    const rule_row *rule = model->rules;
    const sample in = {cells, s->at.of->forests[turn].features};
    verdict found;
    memset(&found, 0, sizeof found);
    if (s->at.forest->detector->has_view_rules) {
        if (run_rule(model, model->rules + rule->first, in, TO_DECIDE, &found) == REJECTED)
            return 0;
        rule = model->rules + model->rules[rule->first + 1].first + index;
    }
    if ((HAS_TREE || HAS_PREFILTER) && run_rule(model, rule, in, TO_DECIDE, &found) == REJECTED)
        return 0;
    if (run_rule(model, rule, in, TO_SCORE, &found) == REJECTED)
        return 0;
    *score = found.total - found.bar;
    return 1;
}
#endif

/* The cells of a window that a view reads, or all of them. */
static region cells_read(const detector_row *d, const view_row *view, int is_whole)
{
    const region upright = {view->first_column, view->first_row, view->end_column, view->end_row};
    const region whole = {0, 0, d->columns, d->rows};
    return is_whole ? whole : upright;
}

#if HAS_BATCHES
static inline int is_tried_at(const scanner *s, int32_t turn, int32_t index, int32_t place)
{
    const region *own = &s->memory->windows[turn][index];
    const int32_t column = s->left + place % ROW_BYTES, row = s->top + place / ROW_BYTES;
    return column >= own->left && column < own->right && row >= own->top && row < own->bottom;
}

static void finish_alone(scanner *s, int32_t turn, int32_t index, int32_t place, int32_t total)
{
    const forest_tables *forest = s->at.of->forests + turn;
    const part_row *tail = forest->parts + forest->views[index].tail;
    const uint8_t *cells = (const uint8_t *)s->memory->cells + place;
    int32_t score;
    if (is_tried_at(s, turn, index, place) && finish_sum(forest, tail, start_of(forest, tail), cells, total, &score))
        add_hit(s, turn, index, cells, as_score(score), NULL);
}

#if VECTOR_BYTES
static void finish_packed(scanner *s, int32_t turn, int32_t index, const waiting_windows *batch, int32_t count)
{
    const forest_tables *forest = s->at.forest;
    const view_row *view = forest->views + index;
    const part_row *tail = forest->parts + view->tail, *regression = forest->parts + view->regression;
    const uint8_t *packed = (const uint8_t *)s->memory->packed;
    lane_totals all_moves[4];
    window_set live;
    int32_t totals[VECTOR_BYTES], moves[4], score, has_moves, i;
    memcpy(totals, batch->totals, sizeof totals);
    live = run_tail(forest, tail, packed, count, totals);
    has_moves = HAS_REGRESSION && view->regression && regression->narrow_rounds && has_over_two(live);
    if (has_moves)
        regress_packed(forest, regression, packed, all_moves);
    for (; live; live &= live - 1) {
        const int32_t x = first_window(live);
        for (i = 0; has_moves && i < 4; i++)
            moves[i] = total_of(all_moves + i, x);
        if (conclude_sum(tail, totals[x], &score) && is_tried_at(s, turn, index, batch->places[x]))
            add_hit(s, turn, index, (const uint8_t *)s->memory->cells + batch->places[x], as_score(score), has_moves ? moves : NULL);
    }
}

/* The windows that wait for one view, or for them all. */
static void finish_batch(scanner *s, int32_t turn, int32_t first)
{
    const detector_row *d = s->at.forest->detector;
    const int32_t count = s->memory->waiting_counts[turn][first], end = d->shares_batches ? d->views : first + 1;
    const waiting_windows *batch = &s->memory->waiting[turn][first];
    const int is_packed = count * (end - first) >= SMALLEST_BATCH;
    int32_t index, i;
    s->memory->waiting_counts[turn][first] = 0;
    if (count && is_packed)
        pack_windows(d, d->columns, turn, cells_read(d, s->at.forest->views + first, turn || d->shares_batches),
                     (const uint8_t *)s->memory->cells, batch->places, count, (uint8_t *)s->memory->packed);
    for (index = first; count && index < end; index++) {
        if (is_packed && !is_empty(s->memory->windows[turn][index]))
            finish_packed(s, turn, index, batch, count);
        for (i = 0; !is_packed && i < count; i++)
            finish_alone(s, turn, index, batch->places[i], batch->totals[i]);
    }
}
#endif

static inline void await_tail(scanner *s, int32_t turn, int32_t index, const uint8_t *cells, int32_t total)
{
    const int32_t place = (int32_t)(cells - (const uint8_t *)s->memory->cells);
#if VECTOR_BYTES
    waiting_windows *batch = &s->memory->waiting[turn][index];
    const int32_t lane = s->memory->waiting_counts[turn][index]++;
    batch->places[lane] = place, batch->totals[lane] = total;
    if (lane + 1 == VECTOR_BYTES)
        finish_batch(s, turn, index);
#else
    const detector_row *d = s->at.forest->detector;
    const int32_t end = d->shares_batches ? d->views : index + 1;
    for (; index < end; index++)
        finish_alone(s, turn, index, place, total);
#endif
}
#endif

/* Before the cells that they wait in are overwritten. */
static inline void finish_batches(scanner *s)
{
#if HAS_BATCHES && VECTOR_BYTES
    int32_t turn, i;
    for (turn = 0; turn < s->at.of->turns; turn++)
        for (i = 0; i < s->at.forest->detector->views; i++)
            finish_batch(s, turn, i);
#endif
    (void)s;
}

/* Tries ROW_WINDOWS neighbouring windows, or those of them before the column `end`. */
static void try_windows(scanner *s, int32_t turn, const uint8_t *cells, int32_t column, int32_t end, int32_t row)
{
    const forest_tables *forest = s->at.of->forests + turn;
    int32_t shared_scores[ROW_WINDOWS], own_scores[ROW_WINDOWS], i;
    window_set passed = run_part(forest, 0, cells, windows_before(end - column), shared_scores);
#if HAS_BATCHES
    for (; forest->detector->shares_batches && passed; passed &= passed - 1)
        await_tail(s, turn, 0, cells + first_window(passed), 0);
#endif
    for (i = 0; passed && i < forest->detector->views; i++) {
        const view_row *view = forest->views + i;
        const region *own = s->memory->windows[turn] + i;
        window_set live = passed & windows_before(own->right - column) & ~windows_before(own->left - column);
        if (!live || row < own->top || row >= own->bottom)
            continue;
        if (view->rule)
            live = run_part(forest, view->rule, cells, live, own_scores);
        for (; live; live &= live - 1) {
            const int32_t x = first_window(live);
            const int32_t fixed = view->rule ? own_scores[x] : shared_scores[x];
            score_type score = as_score(fixed);
#if HAS_BATCHES
            if (view->tail) {
                await_tail(s, turn, i, cells + x, fixed);
                continue;
            }
#endif
#if HAS_EXACT
            if (!view->is_exact && !exactly_accepts(s, turn, i, cells + x, &score))
                continue;
#endif
            add_hit(s, turn, i, cells + x, score, NULL);
        }
    }
}

/* `read` is the part of a window that is made. Rows of cells slide up when the memory is full. */
static void scan_tile(scanner *s, region windows, region read)
{
    uint8_t(*cells)[ROW_BYTES] = s->memory->cells;
    const int64_t step = s->at.pitch << s->at.frame->cell_bits;
    const grid first = {(windows.left + read.left) * step, (windows.top + read.top) * step, s->at.pitch, s->at.pitch};
    const int32_t across = windows.right - windows.left;
    int32_t top = 0, row, turn, x, y;
    s->left = windows.left, s->top = windows.top;
    open_channels(&s->memory->maker, s->at.frame, first, across + read.right - read.left - 1, s->at.frame->cell_bits);
    for (y = read.top; y < read.bottom - 1; y++)
        make_cells(&s->memory->maker, cells[y] + read.left);
    for (row = windows.top; row < windows.bottom; row++, top++) {
        if (top + read.bottom > HELD_ROWS) {
            finish_batches(s);
            for (y = read.top; y < read.bottom - 1; y++)
                memcpy(cells[y], cells[top + y], CHANNELS * TILE_STRIDE);
            top = 0, s->top = row;
        }
        make_cells(&s->memory->maker, cells[top + read.bottom - 1] + read.left);
        for (turn = 0; turn < s->at.of->turns; turn++)
            for (x = 0; x < across && s->wanted_turns >> turn & 1; x += ROW_WINDOWS)
                try_windows(s, turn, (const uint8_t *)(cells + top) + x, windows.left + x, windows.right, row);
    }
    finish_batches(s);
}

static void clear_zeros(scan_memory *memory)
{
    int32_t y;
    for (y = 0; y < HELD_ROWS; y++)
        memset(memory->cells[y] + CHANNELS * TILE_STRIDE, 0, TILE_COLUMNS);
}

/* Notes each view's windows at this level. Returns all of them, and the cells that they read. */
static region plan_level(scanner *s, region *read)
{
    const detector_row *d = s->at.forest->detector;
    region all = {0, 0, 0, 0};
    int32_t turn, i;
    *read = all;
    s->wanted_turns = 0;
    for (turn = 0; turn < s->at.of->turns; turn++) {
        for (i = 0; i < d->views; i++) {
            const view_row *view = s->at.forest->views + i;
            const region own = s->memory->windows[turn][i] = windows_of(&s->at, view, turn);
            if (!is_empty(own)) {
                all = joined(all, own), *read = joined(*read, cells_read(d, view, turn || d->shares_batches));
                s->wanted_turns |= 1u << turn;
            }
        }
    }
    return all;
}

/* Scans the tiles that `counter` hands out, and adds their hits to the scanner in no set order.
 * Returns 0, to be called again, as soon as the hits pass `pause_at`. */
static int scan_tiles(scanner *s, int64_t *counter, size_t pause_at)
{
    int64_t first = 0, tile = take_tile(counter);
    clear_zeros(s->memory);
#if HAS_BATCHES && VECTOR_BYTES
    memset(s->memory->waiting_counts, 0, sizeof s->memory->waiting_counts);
#endif
    while (next_level(&s->at)) {
        region read, own;
        const region all = plan_level(s, &read);
        const int32_t width = tile_side(all.right - all.left, TILE_COLUMNS, ROW_WINDOWS);
        const int32_t height = tile_side(all.bottom - all.top, TILE_ROWS, 1);
        const int32_t across = parts_of(all.right - all.left, width);
        const int64_t end = first + (int64_t)across * parts_of(all.bottom - all.top, height);
        for (; tile < end; tile = take_tile(counter)) {
            own.left = all.left + (int32_t)((tile - first) % across) * width;
            own.top = all.top + (int32_t)((tile - first) / across) * height;
            own.right = smaller(own.left + width, all.right);
            own.bottom = smaller(own.top + height, all.bottom);
            scan_tile(s, own, read);
            if (s->count > pause_at)
                return 0;
        }
        first = end;
    }
    return 1;
}
