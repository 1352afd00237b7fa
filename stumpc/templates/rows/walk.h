/* ---- Many walks down trees at once, with no branch to mispredict ------------------------- */

#define WALKERS 256 /* for one row */

/* In a plain row, every test is one comparison. */
static inline int is_plain(sample row)
{
    int32_t column, plain = !HAS_SETS;
    for (column = 0; column < COLUMNS; column++)
        plain &= row[column] == row[column];
    return plain;
}

/* Walker i reads the row at i * stride, and goes from node at[i] to a leaf, which it leaves there as ~leaf.
 * All take a step in turn, so that the CPU overlaps them. `at` has room for twice `count`. Returns the tests. */
static inline int32_t walk(const exact_tables *model, sample rows, size_t stride, int plain, int32_t *at, size_t count)
{
    int32_t *going = at + count;
    size_t left = 0, tests = 0, i;
    for (i = 0; i < count; i++)
        going[left] = (int32_t)i, left += at[i] >= 0;
    while (left) {
        tests += count = left;
        for (left = i = 0; i < count; i++) {
            const int32_t walker = going[i];
            const node_row *node = model->nodes + at[walker];
            const sample row = rows + (size_t)walker * stride;
            const int32_t next = node->next[plain ? row[node->feature] < node->threshold : answer(model, node, row)];
            at[walker] = next;
            going[left] = walker, left += next >= 0;
        }
    }
    return (int32_t)tests;
}
