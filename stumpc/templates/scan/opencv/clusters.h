/* ---- The clusters of cv::groupRectangles, in nearly linear time -------------------------- */

static int32_t root_of(hit *hits, int32_t i)
{
    while (hits[i].link != i)
        i = hits[i].link = hits[hits[i].link].link;
    return i;
}

/* A group's root is always its first member. */
static void join(hit *hits, int32_t a, int32_t b)
{
    a = root_of(hits, a);
    b = root_of(hits, b);
    hits[larger(a, b)].link = smaller(a, b);
}

/* A sheet is a run of hits of one size in reading order, and a line is a run at one height. */
static int32_t sheet_end(const hit *h, int32_t i, int32_t count)
{
    for (i++; i < count && h[i].width == h[i - 1].width && h[i].height == h[i - 1].height; i++)
        if (h[i].y < h[i - 1].y || (h[i].y == h[i - 1].y && h[i].x < h[i - 1].x))
            break;
    return i;
}

/* While hits are linked, `level` holds the end of a hit's sheet and `row` the end of its line. */
static void mark_runs(hit *hits, int32_t count)
{
    int32_t start, end, i;
    for (start = 0; start < count; start = end) {
        end = sheet_end(hits, start, count);
        for (i = end - 1; i >= start; i--) {
            hits[i].link = i;
            hits[i].level = end;
            hits[i].row = i + 1 < end && hits[i + 1].y == hits[i].y ? hits[i + 1].row : i + 1;
        }
    }
}

/* The shifts from one box to another, along an axis, that keep both edges within reach. */
typedef struct {
    int64_t least, most;
} shifts;

static shifts shifts_within(int64_t reach, int64_t growth)
{
    shifts result;
    result.least = -reach - (growth < 0 ? growth : 0);
    result.most = reach - (growth > 0 ? growth : 0);
    return result;
}

/* The hits of line b within reach of a hit make at most two chains among themselves, so joining
 * the first and the last of them joins them all. */
static void link_lines(hit *hits, int32_t a, int32_t b, shifts x)
{
    const int32_t a_end = hits[a].row, b_end = hits[b].row;
    int32_t last = b;
    for (; a < a_end; a++) {
        while (b < b_end && hits[b].x < hits[a].x + x.least)
            b++;
        while (last < b_end && hits[last].x <= hits[a].x + x.most)
            last++;
        if (b < last) {
            join(hits, a, b);
            join(hits, a, last - 1);
        }
    }
}

static void link_sheets(hit *hits, int32_t a, int32_t b, ratio_type eps)
{
    const int32_t a_end = hits[a].level, b_end = hits[b].level;
    const int64_t whole = reach_of(smaller(hits[a].width, hits[b].width),
                                   smaller(hits[a].height, hits[b].height), eps);
    const shifts x = shifts_within(whole, (int64_t)hits[b].width - hits[a].width);
    const shifts y = shifts_within(whole, (int64_t)hits[b].height - hits[a].height);
    int32_t line;
    if (x.least > x.most || y.least > y.most)
        return;
    for (; a < a_end; a = hits[a].row) {
        while (b < b_end && hits[b].y < hits[a].y + y.least)
            b = hits[b].row;
        for (line = b; line < b_end && hits[line].y <= hits[a].y + y.most; line = hits[line].row)
            link_lines(hits, a, line, x);
    }
}

/* Links each hit to those whose edges are all near its own. */
static void link_hits(hit *hits, int32_t count, ratio_type eps)
{
    int32_t a, b;
    mark_runs(hits, count);
    for (a = 0; a < count; a = hits[a].level)
        for (b = a; b < count; b = hits[b].level)
            link_sheets(hits, a, b, eps);
}

#if !WEIGHTED_VOTES
/* A group goes if it lies within a stronger one. */
static int swallows(const hit *outer, const hit *inner, ratio_type eps)
{
    int64_t dx, dy;
    if (outer->neighbors <= larger(3, inner->neighbors) && inner->neighbors >= 3)
        return 0;
    dx = share_of(outer->width, eps);
    dy = share_of(outer->height, eps);
    return inner->x >= outer->x - dx && inner->y >= outer->y - dy &&
           (int64_t)inner->x + inner->width <= dx + outer->x + outer->width &&
           (int64_t)inner->y + inner->height <= dy + outer->y + outer->height;
}
#endif
