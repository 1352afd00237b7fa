/* ---- A batch of rows, by the quickest way ------------------------------------------------ */

#if VECTOR_BYTES
#define ROWS_BYTES (64 + sizeof(row_block) + COLUMNS * sizeof(column_type))
#else
#define ROWS_BYTES (64 + COLUMNS * sizeof(column_type))
#endif

/* Either kind of result may be null. */
static void classify_batch(const exact_tables *model, const row_batch *rows, void *workspace,
                           uint8_t *accepted, total_type *scores)
{
    void *aligned = (char *)workspace + (0 - (uintptr_t)workspace) % 64;
#if VECTOR_BYTES
    /* A screen may overrule the sum, which then gives only the scores. */
    if (rows->count >= GROUP_ROWS && !(HAS_SCREEN && accepted)) {
        classify_groups(rows, (row_block *)aligned, accepted, scores);
        return;
    }
#endif
    classify_each(model, rows, (column_type *)aligned, accepted, scores);
}
