/* ---- One row goes down many trees at once ------------------------------------------------ */

#ifdef BUNDLED
static void total_row(sample row, sum_type *totals) { total_in_bundles(row, 0, totals); }
#else
/* The trees from `first` to before `end`, in the model's order or in that of its stages. */
static inline void add_trees(sample row, int plain, int32_t first, int32_t end, const FLASH_MEMORY int32_t *order,
                             sum_type *totals)
{
    int32_t at[2 * WALKERS], count, i;
    for (; first < end; first += count) {
        count = end - first < WALKERS ? end - first : WALKERS;
        for (i = 0; i < count; i++)
            at[i] = EXACT.roots[order ? order[first + i] : first + i];
        (void)(plain ? walk(&EXACT, row, 0, 1, at, (size_t)count) : walk(&EXACT, row, 0, 0, at, (size_t)count));
        for (i = 0; i < count; i++)
            add_leaf(~at[i], totals + EXACT.outputs[order ? order[first + i] : first + i]);
    }
}

static void total_row(sample row, sum_type *totals)
{
    start_totals(totals);
    add_trees(row, is_plain(row), 0, TREE_COUNT, 0, totals);
}
#endif
