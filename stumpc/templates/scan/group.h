/* ---- Grouping, as cv::groupRectangles but in nearly linear time -------------------------- */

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

/* A group scores 1 and the margin for each member, and takes the view of its best one. */
static hit merge_members(const hit *hits, int32_t root)
{
    hit group = hits[root];
    int64_t x = 0, y = 0, width = 0, height = 0;
    score_type best = group.score;
    int32_t i;
    group.score = 0;
    group.neighbors = 0;
    for (i = root; i >= 0; i = hits[i].row) {
        x += hits[i].x;
        y += hits[i].y;
        width += hits[i].width;
        height += hits[i].height;
        group.neighbors++;
        group.score += SCORE_ONE + (hits[i].score > 0 ? hits[i].score : 0);
        group.total = hits[i].total > group.total ? hits[i].total : group.total;
        if (hits[i].score > best) {
            best = hits[i].score;
            group.view = hits[i].view;
        }
    }
    group.x = mean_of(x, group.neighbors);
    group.y = mean_of(y, group.neighbors);
    group.width = mean_of(width, group.neighbors);
    group.height = mean_of(height, group.neighbors);
    return group;
}

static int has_votes(const hit *group, int32_t threshold)
{
    return WEIGHTED_VOTES ? group->score > (score_type)threshold * SCORE_ONE : group->neighbors > threshold;
}

static int64_t shared_length(int64_t a, int64_t a_length, int64_t b, int64_t b_length)
{
    const int64_t end = a + a_length < b + b_length ? a + a_length : b + b_length;
    const int64_t length = end - (a > b ? a : b);
    return length > 0 ? length : 0;
}

/* Is it the stronger, and do they share over two fifths of the smaller box? */
static int outvotes(const hit *a, const hit *b)
{
    const int64_t least = (int64_t)smaller(a->width, b->width) * smaller(a->height, b->height);
    return a->score > b->score && 5 * shared_length(a->x, a->width, b->x, b->width) *
                                      shared_length(a->y, a->height, b->y, b->height) > 2 * least;
}

static int swallows(const hit *outer, const hit *inner, ratio_type eps)
{
    int64_t dx, dy;
    if (WEIGHTED_VOTES)
        return outvotes(outer, inner);
    if (outer->neighbors <= larger(3, inner->neighbors) && inner->neighbors >= 3)
        return 0;
    dx = share_of(outer->width, eps);
    dy = share_of(outer->height, eps);
    return inner->x >= outer->x - dx && inner->y >= outer->y - dy &&
           (int64_t)inner->x + inner->width <= dx + outer->x + outer->width &&
           (int64_t)inner->y + inner->height <= dy + outer->y + outer->height;
}

/* Replaces hits by their groups of more than `threshold` votes, and returns how many. */
static int32_t group_hits(hit *hits, int32_t count, int32_t threshold, ratio_type eps)
{
    int32_t a, b, groups = 0, kept = 0;
    if (threshold <= 0)
        return count;
    mark_runs(hits, count);
    for (a = 0; a < count; a = hits[a].level)
        for (b = a; b < count; b = hits[b].level)
            link_sheets(hits, a, b, eps);
    for (a = 0; a < count; a++) { /* `row` now chains each group's members from its root */
        b = root_of(hits, a);
        hits[a].row = a == b ? -1 : hits[b].row;
        if (a != b)
            hits[b].row = a;
    }
    for (a = 0; a < count; a++) {
        if (hits[a].link == a) {
            const hit group = merge_members(hits, a);
            if (has_votes(&group, threshold))
                hits[groups++] = group;
        }
    }
    for (a = 0; a < groups; a++) { /* backward, since the large boxes come last */
        for (b = groups - 1; b >= 0 && (a == b || !swallows(hits + b, hits + a, eps)); b--)
            continue;
        hits[a].link = b;
    }
    for (a = 0; a < groups; a++)
        if (hits[a].link < 0)
            hits[kept++] = hits[a];
    return kept;
}
