/* ---- Suppression: the best hit takes in those that overlap it ---------------------------- */

static int is_earlier(const hit *a, const hit *b)
{
    if (a->level != b->level || a->row != b->row)
        return a->level != b->level ? a->level < b->level : a->row < b->row;
    return a->column != b->column ? a->column < b->column : a->view < b->view;
}

static int is_surer(const hit *a, const hit *b) { return a->score != b->score ? a->score > b->score : is_earlier(a, b); }
static int is_higher(const hit *a, const hit *b) { return a->y < b->y; }

static inline int64_t area_of(const hit *h) { return (int64_t)h->width * h->height; }

static inline int64_t shared_area(const hit *a, const hit *b)
{
    return common_length(a->x, a->width, b->x, b->width) * common_length(a->y, a->height, b->y, b->height);
}

static inline const view_row *view_of(const forest_tables *forest, const hit *h) { return forest->views + h->view % forest->detector->views; }

/* The nearest whole quotient, for a dividend of either sign. */
static inline int32_t rounded(int64_t dividend, int64_t divisor)
{
    return (int32_t)((dividend + (dividend < 0 ? -divisor : divisor) / 2) / divisor);
}

/* Hits are in order of their tops, with votes as their scores. One that is taken has no neighbours.
 * The group's own top waits in `total`, since the order must hold until the end. */
static void gather(const forest_tables *forest, hit *hits, int32_t count, int32_t leader, int32_t tallest)
{
    const detector_row *rules = forest->detector;
    hit *best = hits + leader;
    int64_t left = 0, top = 0, right = 0, bottom = 0, strength = 0, others = 0;
    int32_t members = 0, i = leader;
    while (i > 0 && hits[i - 1].y + tallest > best->y)
        i--;
    for (; i < count && hits[i].y < best->y + best->height; i++) {
        hit *h = hits + i;
        const int64_t shared = h->neighbors < 0 ? shared_area(best, h) : 0;
        const int is_alike = shared && view_of(forest, h)->label == view_of(forest, best)->label;
        if (h != best && !(shared && overlaps_too_much(&rules->limits, is_alike, shared, area_of(best), area_of(h))))
            continue;
        h->neighbors = 0;
        if (h == best || (is_alike && shared << SCORE_BITS > rules->merge * (area_of(best) + area_of(h) - shared))) {
            const int64_t own = strength_of(h->total);
            left += own * h->x, right += own * (h->x + h->width);
            top += own * h->y, bottom += own * (h->y + h->height);
            strength += own;
            others += h == best ? 0 : as_fixed(h->score);
            members++;
        }
    }
    best->neighbors = members;
    best->score = as_score(held(as_fixed(best->score) + (others * rules->pooled >> SCORE_BITS), INT32_MAX));
    best->x = rounded(left, strength);
    best->width = larger(rounded(right, strength) - best->x, 1);
    best->total = (score_type)rounded(top, strength);
    best->height = larger(rounded(bottom, strength) - rounded(top, strength), 1);
}

/* Replaces hits by their groups of more than `threshold` votes, the surest first, and returns how
 * many. With a threshold below 0, it only puts the hits in order. */
static int32_t suppress(const forest_tables *forest, hit *hits, int32_t count, int32_t threshold)
{
    int32_t i, tallest = 0, kept = 0;
    if (threshold < 0) {
        sort_hits(hits, count, is_earlier);
        return count;
    }
    for (i = 0; i < count; i++) {
        hits[i].total = hits[i].score;
        hits[i].score = as_score(view_of(forest, hits + i)->weight * strength_of(hits[i].score) >> SCORE_BITS);
        tallest = larger(tallest, hits[i].height);
    }
    sort_hits(hits, count, is_surer);
    for (i = 0; i < count; i++)
        hits[i].neighbors = ~i; /* a hit that waits holds its rank here */
    sort_hits(hits, count, is_higher);
    for (i = 0; i < count; i++)
        hits[~hits[i].neighbors].link = i;
    for (i = 0; i < count; i++)
        if (hits[hits[i].link].neighbors < 0)
            gather(forest, hits, count, hits[i].link, tallest);
    for (i = 0; i < count; i++) {
        if (hits[i].neighbors && as_fixed(hits[i].score) > (int64_t)threshold << SCORE_BITS) {
            hits[i].y = (int32_t)hits[i].total;
            hits[i].total = hits[i].score;
            hits[kept++] = hits[i];
        }
    }
    sort_hits(hits, kept, is_surer);
    return kept;
}
