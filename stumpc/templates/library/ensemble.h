/* ---- The library's functions for an ensemble --------------------------------------------- */

enum { FOR_CLASS, FOR_TESTS, FOR_SCORES, FOR_LINKED };

/* The class, or the result of a model that gives one. */
static double classify_row(const void *const *tables, const char *row, int why)
{
    double results[OUTPUT_COUNT];
    (void)tables;
    if (why == FOR_CLASS)
        return class_of_row((sample)(const void *)row, NULL);
    answer_row((sample)(const void *)row, why == FOR_LINKED, results);
    return results[0];
}

static void fill_row(const char *row, int why, void *results)
{
    answer_row((sample)(const void *)row, why == FOR_LINKED, (double *)results);
}

static void count_tests(const void *const *tables, const void *samples, size_t count, int why, void *workspace,
                        void *results)
{
    size_t i;
    (void)tables, (void)why, (void)workspace;
    for (i = 0; i < count; i++)
        ((int64_t *)results)[i] = path_of_row((sample)samples + i * COLUMNS);
}

static void classify_rows(const void *const *tables, uintptr_t first, size_t count, ptrdiff_t row_stride,
                          ptrdiff_t column_stride, size_t cell_bytes, int why, void *workspace, void *results)
{
    const row_batch rows = {(const char *)first, count, row_stride, column_stride, cell_bytes};
    (void)tables;
    if (why == FOR_CLASS)
        classes_of_rows(&rows, workspace, (class_type *)results, NULL);
    else
        answer_rows(&rows, workspace, why == FOR_LINKED, NULL, (double *)results);
}

#define KERNELS \
    VECTOR_BYTES, ROWS_BYTES, .classify = count_tests, .classify_row = classify_row, \
    .classify_rows = classify_rows, .fill_row = fill_row
