/* ---- Without vectors, a block's rows go down one tree at a time, which keeps it in cache -- */

#if !VECTOR_BYTES
#define BLOCK_ROWS (SIZE_MAX <= 0xffff ? 8 : COLUMNS <= 128 ? 2048 : COLUMNS <= 1024 ? 512 : 32)

typedef struct {
    sum_type totals[BLOCK_ROWS][OUTPUT_COUNT];
    column_type rows[BLOCK_ROWS][COLUMNS];
    size_t places[BLOCK_ROWS], count; /* in stages, the rows' places in the batch */
    int32_t at[2 * BLOCK_ROWS];
    int plain;
} row_block;

static void fill_block(const row_batch *rows, row_block *block)
{
    size_t i;
    int32_t column;
    block->count = rows->count, block->plain = 1;
    for (i = 0; i < rows->count; i++) {
        for (column = 0; column < COLUMNS; column++)
            block->rows[i][column] = read_cell(cell_at(rows, i, column), rows->cell_bytes);
        block->plain &= is_plain(block->rows[i]);
        start_totals(block->totals[i]);
    }
}

static void add_tree(int32_t tree, row_block *block)
{
    const sample rows = (sample)(const void *)block->rows;
    int32_t *at = block->at;
    size_t i;
#if defined(__GNUC__) && !defined(__AVR__)
    /* Reading a tree in order is quicker than missing the cache all over it, if most of it will be needed. */
    const char *next = (const char *)(EXACT.nodes + EXACT.roots[tree]);
    const char *end = (const char *)(EXACT.nodes + EXACT.roots[tree + (tree + 1 < TREE_COUNT)]);
    if ((size_t)(end - next) <= 512 * block->count)
        for (; next < end; next += 64)
            __asm__ volatile("" : : "r"(*next));
#endif
    for (i = 0; i < block->count; i++)
        at[i] = EXACT.roots[tree];
    if (block->plain)
        walk(&EXACT, rows, COLUMNS, 1, at, block->count);
    else
        walk(&EXACT, rows, COLUMNS, 0, at, block->count);
    for (i = 0; i < block->count; i++)
        add_leaf(~at[i], block->totals[i] + EXACT.outputs[tree]);
}

static void total_by_walking(const row_batch *rows, row_block *block, sum_type *totals)
{
    int32_t tree;
    size_t i, k;
    fill_block(rows, block);
    for (tree = 0; tree < TREE_COUNT; tree++)
        add_tree(tree, block);
    for (i = 0; i < rows->count; i++)
        for (k = 0; k < OUTPUT_COUNT; k++)
            totals[k * BLOCK_ROWS + i] = block->totals[i][k];
}
#endif
