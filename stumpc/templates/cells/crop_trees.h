/* ---- The second stage's trees, on a batch of crops --------------------------------------- */

#define ROUND_TREES 64 /* their leaves fit the first cache, and their total 16 bits */
#define CROP_GAP 16    /* between crops, since their rows are copied in whole blocks */
#define TOTALS_ROW ((MOST_OUTPUTS + 15) / 16 * 16)

/* A crop holds its rows, each with every channel, and then a zero for the tests of a single cell.
 * With vectors, the crops of a batch are interleaved, so that each cell is one vector. */
typedef struct {
    uint8_t cells[1 + HAS_MIRRORED_CROPS][CROP_BYTES * ROW_WINDOWS];
#if VECTOR_BYTES
    uint8_t apart[ROW_WINDOWS * (CROP_BYTES + CROP_GAP)];
#endif
    uint8_t reached[ROUND_TREES][ROW_WINDOWS];
    int32_t totals[ROW_WINDOWS][TOTALS_ROW];
    int32_t scores[ROW_WINDOWS][MOST_OUTPUTS]; /* of each class, over the steps so far */
} crop_batch;

HOT uint8_t leaf_of(const trees_row *trees, const uint16_t *taps, const int8_t *thresholds, const uint8_t *cells)
{
    const int32_t depth = trees->depth, is_oblivious = trees->tests == depth;
    uint32_t leaf = 0;
    int32_t level;
    for (level = 0; level < depth; level++) {
        const size_t test = is_oblivious ? (size_t)level : (1u << level) - 1 + leaf;
        const int32_t value = cells[taps[2 * test] * (size_t)ROW_WINDOWS] - cells[taps[2 * test + 1] * (size_t)ROW_WINDOWS];
        leaf |= (uint32_t)(value > thresholds[test]) << level;
    }
    return (uint8_t)leaf;
}

#if VECTOR_BYTES
INLINE byte_vec crop_answers(const uint16_t *taps, int8_t threshold, const uint8_t *cells)
{
    return (byte_vec)(difference_of_bytes(cells + taps[0] * (size_t)VECTOR_BYTES, cells + taps[1] * (size_t)VECTOR_BYTES) > threshold);
}

/* Makes every test for every crop. */
INLINE vec leaves_of(const trees_row *trees, const uint16_t *taps, const int8_t *thresholds, const uint8_t *cells)
{
    const int32_t depth = trees->depth;
    byte_vec leaves = {0}, bit = leaves + 1;
    int32_t level, i;
    for (level = 0; level < depth && trees->tests == depth; level++, bit += bit)
        leaves |= bit & crop_answers(taps + 2 * level, thresholds[level], cells);
    for (; level < depth; level++, bit += bit) {
        byte_vec passed = {0}, node = {0};
        for (i = 0; i < 1 << level; i++, node += 1, taps += 2)
            passed |= (byte_vec)(leaves == node) & crop_answers(taps, *thresholds++, cells);
        leaves |= bit & passed;
    }
    return (vec)leaves;
}
#endif

/* Notes the leaf that each live crop reaches, in each of `count` trees. */
static void find_leaves(const forest_tables *forest, const trees_row *trees, int32_t first, int32_t count,
                        const uint8_t *cells, window_set live, crop_batch *batch)
{
    const trees_row own = *trees; /* a copy, which no store can change */
    const size_t tests = (size_t)own.tests, start = (size_t)own.first_test + (size_t)first * tests;
    const uint16_t *taps = forest->crop_taps + 2 * start;
    const int8_t *thresholds = forest->crop_thresholds + start;
    size_t i;
#if VECTOR_BYTES
    if (own.tests < own.depth * __builtin_popcountll(live) + own.depth) {
        for (i = 0; i < (size_t)count; i++)
            store(batch->reached[i], leaves_of(&own, taps + 2 * i * tests, thresholds + i * tests, cells));
        return;
    }
#endif
    for (; live; live &= live - 1) {
        const int32_t x = first_window(live);
        for (i = 0; i < (size_t)count; i++)
            batch->reached[i][x] = leaf_of(&own, taps + 2 * i * tests, thresholds + i * tests, cells + x);
    }
}

/* Adds the leaves that crop x has reached to its totals. */
HOT void add_reached(const trees_row *trees, const int8_t *leaves, int32_t count, int32_t x, crop_batch *batch)
{
    const size_t outputs = (size_t)trees->outputs, tree_bytes = outputs << trees->depth;
    int32_t *totals = batch->totals[x], i;
    size_t k;
#if VECTOR_BYTES
    for (k = 0; k < outputs; k += WIDENED) { /* what lies past a leaf's end goes to totals that are not used */
        widened sums = {0};
        for (i = 0; i < count; i++)
            sums += widen(leaves + (size_t)i * tree_bytes + batch->reached[i][x] * outputs + k);
        for (i = 0; i < WIDENED; i++)
            totals[k + (size_t)i] += sums[i];
    }
#else
    for (i = 0; i < count; i++, leaves += tree_bytes)
        for (k = 0; k < outputs; k++)
            totals[k] += leaves[batch->reached[i][x] * outputs + k];
#endif
}

#if PICKS_BYTES
/* The same for every live crop at once, if there is one output. */
static void add_all_reached(const trees_row *trees, const int8_t *leaves, int32_t count, window_set live, crop_batch *batch)
{
    const int32_t size = 1 << trees->depth;
    lane_totals sums = {{0}, {0}};
    int32_t first, i;
    for (i = 0; i < count; i++, leaves += size) {
        const byte_vec reached = (byte_vec)load(batch->reached[i]);
        const vec places = (vec)(reached & 15);
        byte_vec values = (byte_vec)pick_bytes(repeat_block(leaves), places);
        for (first = 16; first < size; first += 16)
            values = choose_bytes((byte_vec)(reached >= (int8_t)first), (byte_vec)pick_bytes(repeat_block(leaves + first), places), values);
        add_bytes(&sums, (vec)values);
    }
    for (; live; live &= live - 1)
        batch->totals[first_window(live)][0] += total_of(&sums, first_window(live));
}
#endif

/* Adds the trees from `first` to before `end` to the totals of the live crops. */
static void add_crop_trees(const forest_tables *forest, const trees_row *trees, int32_t first, int32_t end,
                           const uint8_t *cells, window_set live, crop_batch *batch)
{
    window_set left;
    for (; first < end && live; first += ROUND_TREES) {
        const int8_t *leaves = forest->crop_leaves + trees->first_leaf + ((size_t)first * (size_t)trees->outputs << trees->depth);
        const int32_t count = smaller(end - first, ROUND_TREES);
        find_leaves(forest, trees, first, count, cells, live, batch);
#if PICKS_BYTES
        if (trees->outputs == 1 && has_over_two(live)) {
            add_all_reached(trees, leaves, count, live, batch);
            continue;
        }
#endif
        for (left = live; left; left &= left - 1)
            add_reached(trees, leaves, count, first_window(left), batch);
    }
}

static void clear_totals(const trees_row *trees, window_set live, crop_batch *batch)
{
    for (; live; live &= live - 1)
        memset(batch->totals[first_window(live)], 0, sizeof(int32_t) * 16 * (size_t)parts_of(trees->outputs, 16));
}

static void regress_crops(const forest_tables *forest, const trees_row *trees, window_set live, crop_batch *batch)
{
    clear_totals(trees, live, batch);
    add_crop_trees(forest, trees, 0, trees->count, batch->cells[0], live, batch);
}

/* Sets the totals of the crops that take no exit, and returns those. */
static window_set classify_crops(const forest_tables *forest, const step_row *step, window_set live, crop_batch *batch)
{
    const trees_row *trees = &step->classifier;
    const exit_row *exit = forest->exits + step->first_exit;
    int32_t first, side, k;
    window_set left;
    clear_totals(trees, live, batch);
    for (first = 0; first < trees->count && live; first = exit++->trees) {
        for (side = 0; side <= (HAS_MIRRORED_CROPS && step->mirrored); side++)
            add_crop_trees(forest, trees, first, exit->trees, batch->cells[side], live, batch);
        for (left = live; left; left &= left - 1) {
            const int32_t *totals = batch->totals[first_window(left)];
            for (k = 0; k < trees->outputs && totals[k] < exit->total;)
                k++;
            live ^= k == trees->outputs ? left & (0 - left) : 0;
        }
    }
    return live;
}
