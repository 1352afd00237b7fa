/* ---- Stumps in stages ----------------------------------------------------------------------
 *
 * Stumps cost too little to repay packing rows. A decided row's total becomes infinite, which no leaf can
 * change, and a group stops when all of its totals are.
 */

#define STAGE_BYTES sizeof(row_block)

/* Returns whether any total is still finite. */
INLINE int settle(total_vec *totals, const sum_type *bars)
{
    const total_vec highest = in_every_lane(INFINITY), floor = in_every_lane(bars[0]), ceiling = in_every_lane(bars[1]);
    wide open = {0};
    int k;
    EACH(k, TOTAL_VECTORS) {
        open |= (wide)((totals[k] >= floor) & (totals[k] < ceiling));
        totals[k] = where_below(totals[k], floor, -highest, where_below(totals[k], ceiling, totals[k], highest));
    }
    return any_lane(open);
}

/* Takes at least GROUP_ROWS rows. */
static void decide_in_vectors(const row_batch *rows, void *workspace, class_type *classes)
{
    row_block *block = (row_block *)workspace;
    size_t next;
    for (next = 0; next < rows->count; next += GROUP_ROWS) {
        const size_t first = group_start(rows, next);
        const row_batch some = some_rows(rows, first, GROUP_ROWS);
        fetcher ahead = fetch_after(&some, GROUP_ROWS);
        total_vec totals[TOTAL_VECTORS];
        sum_type results[GROUP_ROWS];
        int32_t stage = 0, i = 0, k;
        fill_planes(some, block);
        EACH(k, TOTAL_VECTORS)
            totals[k] = in_every_lane(BIASES[0]);
        do
            for (stage++; i < STARTS[stage]; i++)
                add_stump(STUMPS + ORDER[i], block, totals, &ahead);
        while (settle(totals, BARS + 2 * (stage - 1)) && stage < STAGE_COUNT);
        EACH(k, TOTAL_VECTORS)
            store(results + k * TOTAL_LANES, (vec)totals[k]);
        for (i = 0; i < GROUP_ROWS; i++)
            classes[first + (size_t)i] = (class_type)(UNDECIDED + (results[i] == MINUS_INFINITY) + 2 * (results[i] == INFINITY));
    }
}
