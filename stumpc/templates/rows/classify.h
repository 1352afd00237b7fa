/* ---- A batch of rows, by the quickest way ------------------------------------------------ */

#if VECTOR_BYTES
#if !STAGED
#define STAGE_BYTES sizeof(row_block)
#endif
#define ROWS_BYTES (64 + BLOCK_ROWS * sizeof(sum_type) + STAGE_BYTES + COLUMNS * sizeof(column_type))

#if STAGED
static void classify_stages(const exact_tables *model, const row_batch *rows, void *workspace, uint8_t *accepted)
{
    verdict found;
    size_t i;
    decide_in_vectors(rows, workspace, accepted);
    for (i = 0; i < rows->count; i++)
        if (accepted[i] == (uint8_t)UNDECIDED)
            accepted[i] = (uint8_t)accepts_row(model, row_at(rows, i, (column_type *)workspace), TO_SKIP, &found);
}
#endif

static void classify_blocks(const row_batch *rows, void *workspace, uint8_t *accepted, double *scores)
{
    sum_type *totals = (sum_type *)workspace;
    size_t next, i;
    for (next = 0; next < rows->count; next += BLOCK_ROWS) {
        const size_t first = group_start(rows, next);
        const row_batch some = some_rows(rows, first, BLOCK_ROWS);
        total_in_vectors(&some, (row_block *)(void *)(totals + BLOCK_ROWS), totals);
        for (i = 0; accepted && i < some.count; i++)
            accepted[first + i] = totals[i] >= SUM_THRESHOLD;
        for (i = 0; scores && i < some.count; i++)
            scores[first + i] = totals[i] - SUM_THRESHOLD;
    }
}
#else
#define ROWS_BYTES (64 + COLUMNS * sizeof(column_type))
#endif

/* Either kind of result may be null. */
static void classify_batch(const exact_tables *model, const row_batch *rows, void *workspace,
                           uint8_t *accepted, total_type *scores)
{
    void *aligned = (char *)workspace + (0 - (uintptr_t)workspace) % 64;
#if VECTOR_BYTES
#if STAGED
    if (rows->count >= GROUP_ROWS && accepted) {
        classify_stages(model, rows, aligned, accepted);
        if (scores)
            classify_blocks(rows, aligned, NULL, scores);
        return;
    }
#endif
    /* A prefilter may overrule the sum, which then gives only the scores. */
    if (rows->count >= GROUP_ROWS && !(HAS_PREFILTER && accepted)) {
        classify_blocks(rows, aligned, accepted, scores);
        return;
    }
#endif
    classify_each(model, rows, (column_type *)aligned, accepted, scores);
}
