/* ---- Online boosting. Selectors are indexed [round][view], and their learners last. ------ */

#define DOUBT 0.2f /* batches counted half wrong, so that a new learner must prove itself */
#define CERTAIN 1e6 /* odds */

static inline float feature_of(const float *sample, taps feature)
{
    return sample[feature.first] - (feature.second == feature.first ? 0 : sample[feature.second]);
}

/* The size of the log-likelihood's derivative by each view's score, which is the log of its odds. */
static void weigh_samples(const sample_batch *b, int32_t views, double odds[][MOST_BATCH], float weights[][MOST_BATCH])
{
    double any[MOST_BATCH] = {0}, gated[MOST_VIEWS][MOST_BATCH];
    int32_t k, i;
    for (k = 0; k < views; k++) {
        for (i = 0; i < b->count; i++) {
            const double gate = b->gates[k * b->count + i];
            gated[k][i] = gate * odds[k][i] / (1 + (1 - gate) * odds[k][i]);
            any[i] += gated[k][i] + any[i] * gated[k][i];
        }
    }
    for (i = b->positives; i < b->count; i++)
        any[i] = 1;
    for (k = 0; k < views; k++)
        for (i = 0; i < b->count; i++)
            weights[k][i] = (float)(gated[k][i] / ((1 + odds[k][i]) * any[i]) + 1e-20);
}

/* So that each class weighs 1. */
static void balance(const sample_batch *b, float *weights)
{
    const float yes = 1 / sum_of(weights, b->positives), no = 1 / sum_of(weights + b->positives, b->count - b->positives);
    int32_t i;
    for (i = 0; i < b->count; i++)
        weights[i] *= i < b->positives ? yes : no;
}

/* Equations 9 to 12 for one learner, of whose record the batch adds `share`. Returns its error. */
static float observe(const sample_batch *b, const float *weights, taps feature, float share, float kept, record *r)
{
    const int32_t count = b->count, positives = b->positives;
    float values[MOST_BATCH], terms[MOST_BATCH], threshold, wrong;
    int32_t i;
    for (i = 0; i < count; i++)
        values[i] = feature_of(b->values + b->starts[i], feature);
    for (i = 0; i < count; i++)
        terms[i] = weights[i] * values[i];
    r->batches = kept * r->batches + share;
    r->yes = kept * r->yes + share * sum_of(terms, positives);
    r->no = kept * r->no + share * sum_of(terms + positives, count - positives);
    threshold = (r->yes + r->no) / (2 * r->batches);
    for (i = 0; i < count; i++)
        terms[i] = weights[i] * (float)((values[i] < threshold) == (i < positives));
    wrong = sum_of(terms, count) / 2;
    r->wrong = kept * r->wrong + share * (r->yes < r->no ? 1 - wrong : wrong);
    return (r->wrong + DOUBT / 2) / (r->batches + DOUBT);
}

/* A view learns, and forgets, only as far as the batch's positives are its own: by their `share`. */
static choice choose(const sample_batch *b, const float *weights, int32_t learners, const taps *features, record *records,
                     float share, float forgetting)
{
    choice c = {{0, 0}, 0, 1, 0};
    float lowest = 2, highest = -1, odds;
    int32_t m, best = 0;
    for (m = 0; m < learners; m++) {
        const float error = observe(b, weights, features[m], share, 1 - forgetting * share, records + m);
        if (error < lowest)
            lowest = error, best = m;
        if (error >= highest)
            highest = error, c.worst = m;
    }
    /* Half of the vote that would lower the exponential loss most, which averages more features. */
    odds = __builtin_sqrtf(__builtin_sqrtf(lowest < 0.5f ? (1 - lowest) / lowest : 1));
    c.feature = features[best];
    c.threshold = (records[best].yes + records[best].no) / (2 * records[best].batches);
    c.factor = records[best].yes < records[best].no ? 1 / odds : odds;
    return c;
}

/* Passes a batch through every selector: algorithm 3. */
static void select_stumps(const sample_batch *b, int32_t rounds, int32_t views, int32_t learners, const void *features,
                          void *records, float forgetting, void *choices)
{
    double odds[MOST_VIEWS][MOST_BATCH];
    float weights[MOST_VIEWS][MOST_BATCH];
    int32_t t, k, i;
    for (k = 0; k < views; k++)
        for (i = 0; i < b->count; i++)
            odds[k][i] = 1, weights[k][i] = b->shares[k * b->count + i];
    for (t = 0; t < rounds; t++, weigh_samples(b, views, odds, weights)) {
        for (k = 0; k < views; k++) {
            const int32_t first = (t * views + k) * learners;
            const float share = sum_of(b->shares + k * b->count, b->positives) / (float)b->positives;
            choice c;
            balance(b, weights[k]);
            c = choose(b, weights[k], learners, (const taps *)features + first, (record *)records + first, share, forgetting);
            ((choice *)choices)[t * views + k] = c;
            for (i = 0; i < b->count; i++) {
                const int is_below = feature_of(b->values + b->starts[i], c.feature) < c.threshold;
                const double next = odds[k][i] * (is_below ? 1 / c.factor : c.factor);
                odds[k][i] = next > CERTAIN ? CERTAIN : next < 1 / CERTAIN ? 1 / CERTAIN : next;
            }
        }
    }
}

/* Adds the chosen stumps' votes to `totals`, which is [view][sample]. */
static void add_votes(const void *values, const void *starts, int32_t count, int32_t rounds, int32_t views,
                      const void *choices, const void *votes, void *totals)
{
    int32_t selector, i;
    for (selector = 0; selector < rounds * views; selector++) {
        const choice c = ((const choice *)choices)[selector];
        const float vote = ((const float *)votes)[selector];
        float *total = (float *)totals + selector % views * count;
        for (i = 0; i < count; i++) {
            const float value = feature_of((const float *)values + ((const int32_t *)starts)[i], c.feature);
            total[i] += vote * (value < c.threshold ? -1.0f : 1.0f);
        }
    }
}
