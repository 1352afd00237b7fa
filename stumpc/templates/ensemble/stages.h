/* ---- Classes, by stages ------------------------------------------------------------------ */

/* Adds the trees of a stage as the tables have them, and counts the tests. */
static inline void count_stage(sample row, int32_t stage, sum_type *totals, int32_t *tests)
{
    int32_t i;
    for (i = STARTS[stage]; i < STARTS[stage + 1]; i++)
        add_leaf(find_leaf(&EXACT, EXACT.roots[ORDER[i]], row, tests), totals + EXACT.outputs[ORDER[i]]);
}

static int32_t path_of_row(sample row)
{
    sum_type totals[OUTPUT_COUNT];
    int32_t stage, tests = 0;
    start_totals(totals);
    for (stage = 0; stage < STAGE_COUNT; stage++) {
        count_stage(row, stage, totals, &tests);
        if (sure_leader(totals, stage) != UNDECIDED)
            return tests;
    }
    return tests + walk_trees(row, totals);
}

#ifdef BUNDLED
static int32_t decide_row(sample row) { return total_in_bundles(row, 1, NULL); }
#else
static int32_t decide_row(sample row)
{
    sum_type totals[OUTPUT_COUNT];
    int32_t stage, found = UNDECIDED;
#if WALKS
    const int plain = is_plain(row);
#else
    int32_t i = 0;
#endif
    start_totals(totals);
    for (stage = 0; stage < STAGE_COUNT && found == UNDECIDED; stage++) {
#if WALKS
        add_trees(row, plain, STARTS[stage], STARTS[stage + 1], ORDER, totals);
#elif WRITTEN_OUT
        for (; i < STARTS[stage + 1]; i++)
            add_leaf(leaf_of_tree(ORDER[i], row), totals + EXACT.outputs[ORDER[i]]);
#else
        count_stage(row, stage, totals, &i);
#endif
        found = sure_leader(totals, stage);
    }
    return found;
}
#endif

#if WALKS && !VECTOR_BYTES
static void decide_by_walking(const row_batch *rows, row_block *block, class_type *classes)
{
    size_t *places = block->places, first, i;
    int32_t stage, tree;
    for (first = 0; first < rows->count; first += BLOCK_ROWS) {
        const row_batch some = some_rows(rows, first, BLOCK_ROWS);
        fill_block(&some, block);
        for (i = 0; i < some.count; i++)
            places[i] = first + i;
        for (stage = 0; stage < STAGE_COUNT && block->count; stage++) {
            for (tree = STARTS[stage]; tree < STARTS[stage + 1]; tree++)
                add_tree(ORDER[tree], block);
            for (i = block->count; i--;) {
                classes[places[i]] = (class_type)sure_leader(block->totals[i], stage);
                if (classes[places[i]] != (class_type)UNDECIDED && i != --block->count) { /* the last row fills the gap */
                    memcpy(block->rows[i], block->rows[block->count], sizeof *block->rows);
                    memcpy(block->totals[i], block->totals[block->count], sizeof *block->totals);
                    places[i] = places[block->count];
                }
            }
        }
    }
}
#endif

/* Scores always come from all the trees. */
static int32_t class_of_row(sample row, total_type *scores)
{
    const int32_t found = decide_row(row), whole = scores || found == UNDECIDED ? answer_row(row, 0, scores) : found;
    return found == UNDECIDED ? whole : found;
}

static void decide_rows(const row_batch *rows, void *workspace, class_type *classes)
{
    void *aligned = (char *)workspace + (0 - (uintptr_t)workspace) % 64;
    size_t i;
#if WALKS
    if (rows->count >= FEWEST_TOGETHER) {
#if VECTOR_BYTES
        decide_in_vectors(rows, aligned, classes);
#else
        decide_by_walking(rows, (row_block *)aligned, classes);
#endif
        for (i = 0; i < rows->count; i++)
            if (classes[i] == (class_type)UNDECIDED)
                classes[i] = (class_type)answer_row(row_at(rows, i, (column_type *)aligned), 0, NULL);
        return;
    }
#endif
    for (i = 0; i < rows->count; i++)
        classes[i] = (class_type)class_of_row(row_at(rows, i, (column_type *)aligned), NULL);
}

static void classes_of_rows(const row_batch *rows, void *workspace, class_type *classes, total_type *scores)
{
    if (classes)
        decide_rows(rows, workspace, classes);
    if (scores)
        answer_rows(rows, workspace, 0, NULL, scores);
}
