/* ---- From the hits of all tiles to the answer -------------------------------------------- */

static int comes_before(const hit *a, const hit *b)
{
    if (a->level != b->level)
        return a->level < b->level;
    return a->row != b->row ? a->row < b->row : a->column < b->column;
}

/* A Shell sort: in place, without recursion, and quick on hits that are nearly in order. */
static void sort_hits(hit *hits, int32_t count)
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

/* Rounding can push a box over the edge. It is cut there, or moved if it would get too small. */
static void clip(int32_t *start, int32_t *length, int32_t limit, int32_t least)
{
    if (*start + *length > limit) {
        *length = larger(limit - *start, smaller(least, limit));
        *start = limit - *length;
    }
}

static int32_t finish_hits(hit *hits, int32_t count, const image_type *image,
                           const options_type *options)
{
    const int strict = !options->nearest_size;
    int32_t i;
    sort_hits(hits, count);
    count = group_hits(hits, count, options->min_neighbors, GROUP_EPS);
    for (i = 0; i < count; i++) {
        clip(&hits[i].x, &hits[i].width, image->width, strict ? options->min_width : 0);
        clip(&hits[i].y, &hits[i].height, image->height, strict ? options->min_height : 0);
    }
    return count;
}
