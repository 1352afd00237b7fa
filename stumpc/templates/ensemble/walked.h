/* ---- One row goes down many trees at once ------------------------------------------------ */

static void total_row(sample row, sum_type *totals)
{
    const int plain = is_plain(row);
    int32_t at[WALKERS], first, count, i;
    start_totals(totals);
    for (first = 0; first < TREE_COUNT; first += count) {
        for (count = 0; count < WALKERS && first + count < TREE_COUNT; count++)
            at[count] = EXACT.roots[first + count];
        (void)(plain ? walk(&EXACT, row, 0, 1, at, (size_t)count) : walk(&EXACT, row, 0, 0, at, (size_t)count));
        for (i = 0; i < count; i++)
            add_leaf(~at[i], totals + EXACT.outputs[first + i]);
    }
}
