/* ---- From a row to its totals ------------------------------------------------------------ */

HOT void start_totals(sum_type *totals)
{
    int32_t k;
    for (k = 0; k < OUTPUT_COUNT; k++)
        totals[k] = EXACT.biases[k];
}

HOT void add_leaf(int32_t leaf, sum_type *totals)
{
    int32_t k;
    for (k = 0; k < LEAF_WIDTH; k++)
        totals[k] += EXACT.leaves[(size_t)leaf * LEAF_WIDTH + (size_t)k];
}

/* Returns the number of tests. */
static inline int32_t walk_trees(sample row, sum_type *totals)
{
    int32_t tree, tests = 0;
    start_totals(totals);
    for (tree = 0; tree < TREE_COUNT; tree++)
        add_leaf(find_leaf(&EXACT, EXACT.roots[tree], row, &tests), totals + EXACT.outputs[tree]);
    return tests;
}
