/* ---- Box regression: trees whose leaves move a box's edges ------------------------------- */

enum { LEFT, TOP, RIGHT, BOTTOM };

static void regress_box(const forest_tables *forest, const part_row *regression, const uint8_t *cells, int32_t *edges)
{
    cursor at = start_of(forest, regression);
    const round_row *end = at.round + regression->count;
    int32_t left = 0, top = 0, right = 0, bottom = 0, i;
    for (; at.round < end; at.round++) {
        const int32_t depth = at.round->depth;
        for (i = at.round->trees; i; i--) {
            const int8_t *leaf = depth == COMMON_DEPTH ? walk_tree(&at, cells, COMMON_DEPTH, 4) : walk_tree(&at, cells, depth, 4);
            left += leaf[LEFT], top += leaf[TOP], right += leaf[RIGHT], bottom += leaf[BOTTOM];
        }
    }
    edges[LEFT] += left, edges[TOP] += top, edges[RIGHT] += right, edges[BOTTOM] += bottom;
}
