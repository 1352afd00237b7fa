/* ---- A sum of stumps on many rows: compare, select and add ------------------------------- */

static void fill_planes(row_batch rows, row_block *block)
{
    const wide lowest = (wide)in_every_lane(-INFINITY);
    const source_row *source;
    int k;
    for (source = SOURCES; source != SOURCES + SOURCE_COUNT; source++) {
        value_vec values[VALUE_VECTORS];
        value_vec *kept = block->planes[source->planes[0]], *lowered = block->planes[source->planes[1]];
        load_column(rows, 0, source->column, values);
        if (source->planes[0])
            EACH(k, VALUE_VECTORS)
                kept[k] = values[k];
        if (source->planes[1])
            EACH(k, VALUE_VECTORS) {
                const wide known = (wide)(values[k] == values[k]);
                lowered[k] = (value_vec)(((wide)values[k] & known) | (lowest & ~known));
            }
    }
}

INLINE void add_stump(const stump_row *stump, const row_block *block, total_vec *totals, fetcher *ahead)
{
    const value_vec *values = block->planes[stump->plane];
    const total_vec threshold = in_every_lane(stump->threshold);
    const total_vec yes = in_every_lane(stump->yes), no = in_every_lane(stump->no);
    int k;
    fetch_some(ahead);
    EACH(k, TOTAL_VECTORS)
        totals[k] += where_below(values[k], threshold, yes, no);
}

static void total_in_vectors(const row_batch *rows, row_block *block, sum_type *results)
{
    fetcher ahead = fetch_after(rows, BLOCK_ROWS);
    total_vec totals[TOTAL_VECTORS];
    const stump_row *stump;
    int k;
    fill_planes(*rows, block);
    EACH(k, TOTAL_VECTORS)
        totals[k] = in_every_lane(BIASES[0]);
    for (stump = STUMPS; stump != STUMPS + TREE_COUNT; stump++)
        add_stump(stump, block, totals, &ahead);
    EACH(k, TOTAL_VECTORS)
        store(results + k * TOTAL_LANES, (vec)totals[k]);
}
