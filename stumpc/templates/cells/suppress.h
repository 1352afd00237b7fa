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
    const int32_t width = smaller(a->x + a->width, b->x + b->width) - larger(a->x, b->x);
    const int32_t height = smaller(a->y + a->height, b->y + b->height) - larger(a->y, b->y);
    return width > 0 && height > 0 ? (int64_t)width * height : 0;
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
        const int64_t shared = h->neighbors < 0 ? shared_area(best, h) : 0, part = shared << SCORE_BITS;
        const int64_t joint = area_of(best) + area_of(h) - shared;
        const int is_alike = forest->views[h->view].label == forest->views[best->view].label;
        if (!shared)
            continue;
        if (h != best && !(is_alike ? part > rules->overlap * joint || part > rules->cover * area_of(h) ||
                                          part > rules->cover * area_of(best)
                                    : part > rules->rivals * joint))
            continue;
        h->neighbors = 0;
        if (h == best || (is_alike && part > rules->merge * joint)) {
            const int64_t own = strength_of(h->total);
            left += own * h->x, right += own * (h->x + h->width);
            top += own * h->y, bottom += own * (h->y + h->height);
            strength += own;
            others += h == best ? 0 : as_fixed(h->score);
            members++;
        }
    }
    best->neighbors = members;
    best->score = as_score(as_fixed(best->score) + (others * rules->pooled >> SCORE_BITS));
    best->x = (int32_t)((left + strength / 2) / strength);
    best->width = (int32_t)((right - left + strength / 2) / strength);
    best->width -= best->x + best->width > (right + strength - 1) / strength;
    best->total = (score_type)(i = (int32_t)((top + strength / 2) / strength));
    best->height = (int32_t)((bottom - top + strength / 2) / strength);
    best->height -= i + best->height > (bottom + strength - 1) / strength;
}

/* Replaces hits by their groups of more than `threshold` votes, the surest first, and returns how
 * many. With no threshold, it only puts the hits in order. */
static int32_t suppress(const forest_tables *forest, hit *hits, int32_t count, int32_t threshold)
{
    int32_t i, tallest = 0, kept = 0;
    if (threshold <= 0) {
        sort_hits(hits, count, is_earlier);
        return count;
    }
    for (i = 0; i < count; i++) {
        hits[i].total = hits[i].score;
        hits[i].score = as_score(forest->views[hits[i].view].weight * strength_of(hits[i].score) >> SCORE_BITS);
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
