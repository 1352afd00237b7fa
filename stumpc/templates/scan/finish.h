/* ---- From the hits of all tiles to the answer -------------------------------------------- */

static int comes_before(const hit *a, const hit *b)
{
    if (a->level != b->level)
        return a->level < b->level;
    return a->row != b->row ? a->row < b->row : a->column < b->column;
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
    sort_hits(hits, count, comes_before);
    count = group_hits(hits, count, options->min_neighbors, GROUP_EPS);
    for (i = 0; i < count; i++) {
        clip(&hits[i].x, &hits[i].width, image->width, strict ? options->min_width : 0);
        clip(&hits[i].y, &hits[i].height, image->height, strict ? options->min_height : 0);
    }
    return count;
}
