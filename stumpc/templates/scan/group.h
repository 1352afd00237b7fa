/* ---- Grouping ---------------------------------------------------------------------------- */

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
        const int64_t windows = hits[i].neighbors;
        x += windows * hits[i].x;
        y += windows * hits[i].y;
        width += windows * hits[i].width;
        height += windows * hits[i].height;
        group.neighbors += hits[i].neighbors;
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

#if WEIGHTED_VOTES
static int64_t shared_length(int64_t a, int64_t a_length, int64_t b, int64_t b_length)
{
    const int64_t end = a + a_length < b + b_length ? a + a_length : b + b_length;
    const int64_t length = end - (a > b ? a : b);
    return length > 0 ? length : 0;
}

/* Is it the stronger, and do they share over two fifths of the smaller box? */
static int swallows(const hit *a, const hit *b, ratio_type eps)
{
    const int64_t least = (int64_t)smaller(a->width, b->width) * smaller(a->height, b->height);
    (void)eps;
    return a->score > b->score && 5 * shared_length(a->x, a->width, b->x, b->width) *
                                      shared_length(a->y, a->height, b->y, b->height) > 2 * least;
}
#endif

/* Replaces hits by their groups of more than `threshold` votes, and returns how many. */
static int32_t merge_hits(hit *hits, int32_t count, int32_t threshold, ratio_type eps)
{
    int32_t a, b, groups = 0;
    link_hits(hits, count, eps);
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
    return groups;
}

/* The same, less the groups that a stronger one swallows. A threshold of 0 leaves the hits. */
static int32_t group_hits(hit *hits, int32_t count, int32_t threshold, ratio_type eps)
{
    int32_t a, b, groups, kept = 0;
    if (threshold <= 0)
        return count;
    groups = merge_hits(hits, count, threshold, eps);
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
