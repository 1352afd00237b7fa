/* ---- Regression: trees whose leaves move a box's edges, a pose or landmarks -------------- */

/* Adds each tree's leaf, of `count` numbers, to the totals. */
INLINE void regress(const forest_tables *forest, int32_t part, const uint8_t *cells, const int32_t count, int32_t *totals)
{
    cursor at = start_of(forest, forest->parts + part);
    const round_row *end = at.round + forest->parts[part].count;
    int32_t sums[4 + 2 * LANDMARKS] = {0}, i, k; /* a copy, which no store can change */
    for (; at.round < end; at.round++) {
        const int32_t depth = at.round->depth;
        for (i = at.round->trees; i; i--) {
            const int8_t *leaf = depth == COMMON_DEPTH ? walk_tree(&at, cells, COMMON_DEPTH, (size_t)count)
                                                       : walk_tree(&at, cells, depth, (size_t)count);
            UNROLLED for (k = 0; k < count; k++)
                sums[k] += leaf[k];
        }
    }
    for (k = 0; k < count; k++)
        totals[k] += sums[k];
}
