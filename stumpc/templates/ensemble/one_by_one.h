/* ---- Without vectors, a block is one row ------------------------------------------------- */

#if !VECTOR_BYTES
#define BLOCK_ROWS 1
#define BLOCK_BYTES (COLUMNS * sizeof(column_type))

static void total_block(const row_batch *rows, void *workspace, int labels_only, sum_type *totals)
{
    (void)labels_only;
    total_row(row_at(rows, 0, (column_type *)workspace), totals);
}
#endif
