/* ---- One row, with a tree in each lane -------------------------------------------------------
 *
 * The moves are those of a block, but each lane makes its own tree's, and picks its byte from the row's ranks.
 */

#ifndef PLAIN_PICK /* without an instruction to pick bytes, walking the trees is quicker */
#define BUNDLED
#endif

/* A byte for each plane, as in a block. The searches take their steps in turn, so that the CPU overlaps them. */
static void rank_row(sample row, uint8_t *ranks)
{
    int32_t counts[RANKING_COUNT + 1] = {0}, level, at, i;
    for (level = MOST_LEVELS; level--;)
        for (at = 0; at < RANKING_COUNT; at++)
            if (level < RANKINGS[at].levels) {
                const column_type threshold = THRESHOLDS[RANKINGS[at].first + counts[at] + (1 << level) - 1];
                counts[at] += (threshold <= row[RANKINGS[at].column]) << level;
            }
    for (at = 0; at < RANKING_COUNT; at++) {
        const ranking_row *ranking = RANKINGS + at;
        const int is_nan = row[ranking->column] != row[ranking->column];
        EACH(i, 2) /* a second plane that the ranking lacks is overwritten by the next */
            ranks[ranking->plane + i] = (uint8_t)((counts[at] | (-is_nan & ranking->nan_ranks[i])) ^ 128);
    }
#if LOOKUP_COUNT
    {
        const lookup_row *lookup;
        for (lookup = LOOKUPS; lookup != LOOKUPS + LOOKUP_COUNT; lookup++) {
            const int bits = OUTSIDERS[lookup->first + category_of(row[lookup->column], lookup->count)];
            for (i = 0; i < lookup->sets; i++)
                ranks[lookup->plane + i] = (uint8_t)(bits >> i & 1);
        }
    }
#endif
}

INLINE void label_bundle(const bundle_row *bundle, const uint8_t *ranks, uint8_t *labels)
{
    enum { PARTS = BUNDLE_TREES / VECTOR_BYTES };
    const uint8_t *step = STEPS + (size_t)bundle->first * 4 * BUNDLE_TREES;
    byte_vec at[PARTS] = {{0}};
    int32_t left, part, run;
    for (left = bundle->steps; left--; step += 4 * BUNDLE_TREES)
        EACH(part, PARTS) {
            const uint8_t *own = step + part * VECTOR_BYTES;
            const byte_vec planes = (byte_vec)load(own), skip = (byte_vec)load(own + 3 * BUNDLE_TREES);
            const rank_vec bar = (rank_vec)load(own + BUNDLE_TREES);
            byte_vec picked = {0};
            EACH(run, (PLANES + 15) / 16) { /* a place with its high bit set picks 0 */
                const byte_vec places = planes - (uint8_t)(16 * run);
                const byte_vec outside = (byte_vec)((rank_vec)places > 15);
                picked |= (byte_vec)pick_bytes(repeat_block(ranks + 16 * run), (vec)(places | outside));
            }
            if (OBLIVIOUS)
                at[part] += (byte_vec)((rank_vec)picked > bar) & skip;
            else
                at[part] = raise_above(at[part] - (byte_vec)load(own + 2 * BUNDLE_TREES), picked, bar, skip);
        }
    EACH(part, PARTS)
        store(labels + part * VECTOR_BYTES, (vec)at[part]);
}

INLINE void add_bundle(const bundle_row *bundle, const uint8_t *ranks, const int32_t *order, sum_type *totals)
{
    uint8_t labels[BUNDLE_TREES];
    int32_t i, k;
    label_bundle(bundle, ranks, labels);
    for (i = 0; i < bundle->trees; i++) {
        const tree_row *tree = TREES + (order ? order[bundle->tree + i] : bundle->tree + i);
        const sum_type *value = VALUES + tree->values + (uint8_t)(labels[i] + tree->shifted);
        for (k = 0; k < LEAF_WIDTH; k++)
            totals[(LEAF_WIDTH == OUTPUT_COUNT ? 0 : tree->output) + k] += value[k * tree->leaves];
    }
}

/* Adds up all the trees or, by stages, only as many as give a class, which it returns. */
static __attribute__((unused)) int32_t total_in_bundles(sample row, int by_stages, sum_type *results)
{
    uint8_t ranks[PLANES / 16 * 16 + 16] = {0};
    sum_type totals[OUTPUT_COUNT];
    const bundle_row *bundle = BUNDLES;
    int32_t k;
    rank_row(row, ranks);
    for (k = 0; k < OUTPUT_COUNT; k++)
        totals[k] = BIASES[k];
#if STAGED
    if (by_stages) {
        int32_t stage = 0, found = UNDECIDED;
        for (bundle += BUNDLE_COUNT; stage < STAGE_COUNT && found == UNDECIDED; bundle++) {
            add_bundle(bundle, ranks, ORDER, totals);
            if (bundle->tree + bundle->trees == STARTS[stage + 1])
                found = sure_leader(totals, stage++);
        }
        return found;
    }
#endif
    for (; bundle != BUNDLES + BUNDLE_COUNT; bundle++)
        add_bundle(bundle, ranks, NULL, totals);
    memcpy(results, totals, sizeof totals);
    return (void)by_stages, 0;
}
