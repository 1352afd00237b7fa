/* ---- Suppression: the best hit takes in those that overlap it ---------------------------- */

static int is_earlier(const hit *a, const hit *b)
{
    if (a->level != b->level || a->row != b->row)
        return a->level != b->level ? a->level < b->level : a->row < b->row;
    return a->column != b->column ? a->column < b->column : a->view < b->view;
}

static inline int is_surer(const hit *a, const hit *b) { return a->score != b->score ? a->score > b->score : is_earlier(a, b); }

static inline int64_t area_of(const hit *h) { return (int64_t)h->width * h->height; }

static inline int64_t shared_area(const hit *a, const hit *b)
{
    return common_length(a->x, a->width, b->x, b->width) * common_length(a->y, a->height, b->y, b->height);
}

static inline const view_row *view_of(const forest_tables *forest, const hit *h) { return forest->views + h->view % forest->detector->views; }

/* Without the tables, a hit's view is its label. */
static inline int32_t label_of(const forest_tables *forest, const hit *h) { return forest ? view_of(forest, h)->label : h->view; }

/* The votes of views with different second stages do not compare. */
static inline int can_compete(const forest_tables *forest, const hit *a, const hit *b)
{
    return !forest || view_of(forest, a)->stage == view_of(forest, b)->stage;
}

/* The nearest whole quotient, for a dividend of either sign. */
static inline int32_t rounded(int64_t dividend, int64_t divisor)
{
    return (int32_t)((dividend + (dividend < 0 ? -divisor : divisor) / 2) / divisor);
}

/* Hits lie in bands by their tops, so that a leader meets only those near it. */
#define BANDS 64
#define WAITING (-1) /* as a hit's neighbours */

typedef struct {
    int32_t top, bits, tallest;
    int32_t ends[BANDS];
} banding;

static inline int32_t band_at(const banding *b, int32_t y) { return smaller(larger(y - b->top, 0) >> b->bits, BANDS - 1); }

/* A counting sort, in place. Each hit's `link` holds its place until it gets there. */
static void sort_into_bands(hit *hits, int32_t count, banding *b)
{
    int32_t bottom = INT32_MIN, start = 0, i;
    memset(b, 0, sizeof *b);
    b->top = INT32_MAX;
    for (i = 0; i < count; i++)
        b->top = smaller(b->top, hits[i].y), bottom = larger(bottom, hits[i].y), b->tallest = larger(b->tallest, hits[i].height);
    while (count && (bottom - b->top) >> b->bits >= BANDS)
        b->bits++;
    for (i = 0; i < count; i++)
        b->ends[band_at(b, hits[i].y)]++;
    for (i = 0; i < BANDS; i++) {
        const int32_t size = b->ends[i];
        b->ends[i] = start, start += size;
    }
    for (i = 0; i < count; i++)
        hits[i].link = b->ends[band_at(b, hits[i].y)]++;
    for (i = 0; i < count; i++) {
        while (hits[i].link != i) {
            const hit held_hit = hits[i];
            hits[i] = hits[held_hit.link];
            hits[held_hit.link] = held_hit;
        }
    }
}

/* The links are a heap of the hits that wait, with the surest on top. */
static void sift_down(hit *hits, int32_t size, int32_t place)
{
    const int32_t sinking = hits[place].link;
    int32_t child;
    for (; (child = 2 * place + 1) < size; place = child) {
        child += child + 1 < size && is_surer(hits + hits[child + 1].link, hits + hits[child].link);
        if (!is_surer(hits + hits[child].link, hits + sinking))
            break;
        hits[place].link = hits[child].link;
    }
    hits[place].link = sinking;
}

/* Drops the hits that were taken from the heap, and returns its size. */
static int32_t rebuild_heap(hit *hits, int32_t size)
{
    int32_t left = 0, i;
    for (i = 0; i < size; i++)
        if (hits[hits[i].link].neighbors == WAITING)
            hits[left++].link = hits[i].link;
    for (i = left / 2; i > 0; i--)
        sift_down(hits, left, i - 1);
    return left;
}

/* How far above a box the top of another may lie, if it is to overlap too much. */
static int32_t reach_above(const overlap_limits *most, int32_t height, int32_t tallest)
{
    const int32_t limit = most->cover < 256 ? 0 : smaller(most->overlap, most->rivals);
    return limit ? smaller(height * (256 - limit) / limit + 1, tallest) : tallest;
}

/* Hits have their votes as their scores, and their scores as their totals. One that is taken has no
 * neighbours. Returns how many the leader takes, itself included. */
static int32_t gather(const forest_tables *forest, const suppression_row *rules, hit *hits, const banding *bands, hit *best)
{
    const int32_t first = band_at(bands, best->y - reach_above(&rules->limits, best->height, bands->tallest));
    const int32_t last = band_at(bands, best->y + best->height);
    int64_t left = 0, top = 0, right = 0, bottom = 0, strength = 0, others = 0;
    int32_t members = 0, taken = 0, i;
    for (i = first ? bands->ends[first - 1] : 0; i < bands->ends[last]; i++) {
        hit *h = hits + i;
        const int64_t shared = h->neighbors == WAITING ? shared_area(best, h) : 0;
        const int is_alike = shared && label_of(forest, h) == label_of(forest, best);
        if (h != best && !(shared && can_compete(forest, h, best) &&
                           overlaps_too_much(&rules->limits, is_alike, shared, area_of(best), area_of(h))))
            continue;
        h->neighbors = 0;
        taken++;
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
    best->y = rounded(top, strength);
    best->height = larger(rounded(bottom, strength) - best->y, 1);
    best->total = best->score;
    return taken;
}

/* From the surest down, each hit that still waits leads a group. */
static void gather_groups(const forest_tables *forest, const suppression_row *rules, hit *hits, int32_t count)
{
    int32_t waiting = count, size;
    banding bands;
    sort_into_bands(hits, count, &bands);
    for (size = rebuild_heap(hits, count); waiting;) {
        hit *best = hits + hits[0].link;
        hits[0].link = hits[--size].link;
        sift_down(hits, size, 0);
        if (best->neighbors == WAITING)
            waiting -= gather(forest, rules, hits, &bands, best);
        if (waiting < size / 2)
            size = rebuild_heap(hits, size);
    }
}

/* Replaces hits by their groups of more than `threshold` votes, the surest first, and returns how
 * many. With a threshold below 0, it only puts the hits in order. */
static int32_t suppress(const forest_tables *forest, hit *hits, int32_t count, int32_t threshold)
{
    int32_t kept = 0, i;
    if (threshold < 0) {
        sort_hits(hits, count, is_earlier);
        return count;
    }
    for (i = 0; i < count; i++) {
        hits[i].total = hits[i].score;
        hits[i].score = as_score(view_of(forest, hits + i)->weight * strength_of(hits[i].score) >> SCORE_BITS);
        hits[i].neighbors = WAITING;
    }
    gather_groups(forest, &forest->detector->grouping, hits, count);
    for (i = 0; i < count; i++) {
        hits[i].link = 0;
        if (hits[i].neighbors && as_fixed(hits[i].score) > (int64_t)threshold << SCORE_BITS)
            hits[kept++] = hits[i];
    }
    sort_hits(hits, kept, is_surer);
    return kept;
}
