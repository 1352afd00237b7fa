/* ---- The library's functions for rows ---------------------------------------------------- */

/* The decision, the path length or the score, as the purpose says. */
static double classify_row(const void *const *tables, const char *row, int why)
{
    verdict found;
    const int yes = accepts_row(tables[0], (const void *)row, why == TO_SCORE ? ONLY_TO_SCORE : (purpose)why, &found);
    return why == TO_DECIDE ? yes : why == TO_COUNT ? found.tests : found.total - found.bar;
}

static void classify(const void *const *tables, const void *samples, size_t count, int why,
                     void *workspace, void *results)
{
    size_t i;
    (void)workspace;
    for (i = 0; i < count; i++) {
        verdict found;
        const int yes = accepts(tables[0], (sample)samples + i * COLUMNS, (purpose)why, &found);
        report(results, i, why, yes, &found);
    }
}

static void classify_rows(const void *const *tables, uintptr_t first, size_t count,
                          ptrdiff_t row_stride, ptrdiff_t column_stride, size_t cell_bytes, int why,
                          void *workspace, void *results)
{
    const row_batch rows = {(const char *)first, count, row_stride, column_stride, cell_bytes};
    classify_batch(tables[0], &rows, workspace, why == TO_DECIDE ? results : NULL,
                   why == TO_SCORE ? results : NULL);
}

#define KERNELS \
    VECTOR_BYTES, ROWS_BYTES, .classify = classify, .classify_row = classify_row, \
    .classify_rows = classify_rows
