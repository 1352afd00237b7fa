/* ---- Making room in a full buffer of hits ------------------------------------------------ */

static int is_surer(const hit *a, const hit *b) { return a->score != b->score ? a->score > b->score : comes_before(a, b); }

/* Each group becomes one hit with its whole score. Returns how many. The tolerance is wider than
 * usual, since a group's mean lies further from its next members than its nearest did. */
static size_t condense(hit *hits, size_t count)
{
    size_t i;
    sort_hits(hits, (int32_t)count, comes_before);
    count = (size_t)merge_hits(hits, (int32_t)count, 0, 7 * GROUP_EPS / 4);
    for (i = 0; i < count; i++) {
        hits[i].score -= SCORE_ONE; /* which the next merging adds again */
        hits[i].level = -1;
        hits[i].row = (int32_t)i;
    }
    return count;
}

/* The weakest hits go, unless condensing frees enough. Returns how many are left. */
static size_t make_room(hit *hits, size_t count, int is_grouped)
{
    const size_t most = count - (count + 3) / 4;
    if (is_grouped && (count = condense(hits, count)) <= most)
        return count;
    sort_hits(hits, (int32_t)count, is_surer);
    return most;
}
