/* A Shell sort: in place, without recursion, and quick on hits that are nearly in order. */
static inline void sort_hits(hit *hits, int32_t count, int (*comes_before)(const hit *, const hit *))
{
    int32_t gap = count, i, j;
    while (gap > 1) {
        gap = gap < 5 ? 1 : (gap / 11 * 5) | 1;
        for (i = gap; i < count; i++) {
            if (comes_before(hits + i, hits + i - gap)) {
                const hit held = hits[i];
                for (j = i; j >= gap && comes_before(&held, hits + j - gap); j -= gap)
                    hits[j] = hits[j - gap];
                hits[j] = held;
            }
        }
    }
}
