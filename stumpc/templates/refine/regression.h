/* ---- Regression: trees whose leaves move a box's edges, a pose or landmarks -------------- */

/* Adds each tree's leaf, of `count` numbers, to the totals. */
INLINE void regress(const forest_tables *forest, int32_t part, const uint8_t *cells, const int32_t count, int32_t *totals)
{
    cursor at = start_of(forest, forest->parts + part);
    const round_row *end = at.round + forest->parts[part].count;
    int32_t sums[4 + 2 * LANDMARKS] = {0}, k; /* a copy, which no store can change */
    for (; at.round < end; at.round++)
        add_round(&at, cells, count, sums);
    for (k = 0; k < count; k++)
        totals[k] += sums[k];
}
