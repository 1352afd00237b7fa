/* ---- A block of rows --------------------------------------------------------------------- */

#if WALKS
#define FEWEST_TOGETHER (VECTOR_BYTES ? VECTOR_BYTES : 32)
#endif

#if VECTOR_BYTES && STAGED
#define BLOCK_BYTES (STAGE_BYTES + COLUMNS * sizeof(column_type))
#elif WALKS
#define BLOCK_BYTES (sizeof(row_block) + COLUMNS * sizeof(column_type))
#else
#define BLOCK_ROWS 1
#define BLOCK_BYTES (COLUMNS * sizeof(column_type))
#endif

static void total_each(const row_batch *rows, column_type *copy, sum_type *totals)
{
    sum_type own[OUTPUT_COUNT];
    size_t i, k;
    for (i = 0; i < rows->count; i++) {
        total_row(row_at(rows, i, copy), own);
        for (k = 0; k < OUTPUT_COUNT; k++)
            totals[k * BLOCK_ROWS + i] = own[k];
    }
}

/* Row i's total for output k goes to totals[k * BLOCK_ROWS + i]. */
static void total_block(const row_batch *rows, void *workspace, sum_type *totals)
{
#if VECTOR_BYTES
    if (rows->count >= FEWEST_TOGETHER)
        total_in_vectors(rows, (row_block *)workspace, totals);
    else
#elif WALKS
    if (rows->count >= FEWEST_TOGETHER)
        total_by_walking(rows, (row_block *)workspace, totals);
    else
#endif
        total_each(rows, (column_type *)workspace, totals);
}
