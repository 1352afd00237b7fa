/* ---- From planes to totals --------------------------------------------------------------- */

INLINE void make_moves(const move_row *move, int32_t count, uint8_t shifted, const row_block *block, int groups,
                       byte_vec *labels)
{
    const move_row *end = move + count;
    byte_vec at[GROUPS] = {{0}};
    int g;
    for (; move != end; move++) {
        const byte_vec *planes = block->planes[move->plane], skip = move->skip + (byte_vec){0};
        const rank_vec bar = move->bar + (rank_vec){0};
        EACH(g, groups)
            if (OBLIVIOUS)
                at[g] += (byte_vec)((rank_vec)planes[g] > bar) & skip;
            else
                at[g] = raise_above(at[g] - move->shift, planes[g], bar, skip);
    }
    EACH(g, groups)
        labels[g] = at[g] + shifted;
}

/* An oblivious tree may be so deep that the levels before its last eight give each label a high byte. */
#define LONG_LABELS (MOST_LEAVES > 256)

INLINE void find_labels(const tree_row *tree, const row_block *block, int groups, byte_vec *labels)
{
    const int32_t high = LONG_LABELS && tree->count > 8 ? tree->count - 8 : 0;
    make_moves(MOVES + tree->first + high, tree->count - high, (uint8_t)tree->shifted, block, groups, labels);
    if (LONG_LABELS)
        make_moves(MOVES + tree->first, high, 0, block, groups, labels + GROUPS);
}

enum { PICKED_LEAVES = MOST_LEAVES < PICKED_WORDS ? MOST_LEAVES : PICKED_WORDS };

/* Leaves that fit a few registers are picked from them, a double as its two halves. */
INLINE void add_picked(const sum_type *values, const uint8_t *labels, int32_t count, total_vec *totals,
                       fetcher *ahead)
{
    enum { HALVES = sizeof(sum_type) / sizeof(float), KEPT = (PICKED_LEAVES + 31) / 32 * 32 };
    float halves[2][KEPT];
    int32_t row, i;
    for (i = 0; HALVES == 2 && i < KEPT; i++) {
        memcpy(halves[0] + i, (const char *)(values + i), sizeof(float));
        memcpy(halves[1] + i, (const char *)(values + i) + sizeof(float), sizeof(float));
    }
    for (row = 0; row < count; row += GROUP_ROWS) {
        fetch_some(ahead);
        EACH(i, 4) {
            const word_vec places = widen_labels(labels + row + i * WORDS);
            const value_vec lows = pick_words(HALVES == 2 ? halves[0] : (const float *)(const void *)values, PICKED_LEAVES, places);
            if (HALVES == 2) {
                const value_vec highs = pick_words(halves[1], PICKED_LEAVES, places);
                *totals++ += join_halves(lows, highs, 0);
                *totals++ += join_halves(lows, highs, 1);
            } else {
                *totals++ += (total_vec)lows;
            }
        }
    }
}

INLINE void add_loaded(const sum_type *values, const uint8_t *labels, int32_t count, total_vec *totals,
                       fetcher *ahead)
{
    int32_t row, k, i;
    __asm__("" : "+r"(values)); /* or the compiler adds the table's offset to every label */
    for (row = 0; row < count; row += GROUP_ROWS) {
        fetch_some(ahead);
        EACH(k, GROUP_ROWS / TOTAL_LANES) {
            total_vec lanes = {0};
            EACH(i, TOTAL_LANES)
                lanes[i] = values[labels[i] + (LONG_LABELS ? 256 * labels[BLOCK_ROWS + i] : 0)];
            *totals++ += lanes, labels += TOTAL_LANES;
        }
    }
}

static void add_tree(const tree_row *tree, const row_block *block, sum_type *outputs, fetcher *shared)
{
    const sum_type *values = VALUES + tree->values;
    byte_vec labels[GROUPS * (1 + LONG_LABELS)];
    fetcher ahead = *shared;
    int32_t i;
    if (block->count > BLOCK_ROWS / 2)
        find_labels(tree, block, GROUPS, labels);
    else
        find_labels(tree, block, GROUPS / 2, labels);
    for (i = 0; i < LEAF_WIDTH; i++, values += tree->leaves) {
        total_vec *totals = (total_vec *)(void *)(outputs + (tree->output + i) * BLOCK_ROWS);
        if (MOST_LEAVES <= PICKED_WORDS)
            add_picked(values, (const uint8_t *)labels, block->count, totals, &ahead);
        else
            add_loaded(values, (const uint8_t *)labels, block->count, totals, &ahead);
    }
    *shared = ahead;
}

/* Takes from GROUP_ROWS to BLOCK_ROWS rows. */
static void fill_block(const row_batch *rows, row_block *block, sum_type *totals, fetcher *ahead)
{
    size_t next = 0, firsts[TOGETHER], output, g;
    while (next < rows->count) {
        for (g = 0; g < TOGETHER; g++, next += GROUP_ROWS) {
            firsts[g] = group_start(rows, next);
#if LOOKUP_COUNT
            look_up_group(rows, firsts[g], block);
#endif
        }
        rank_groups(rows, firsts, block, ahead);
    }
    block->count = (int32_t)rows->count;
    for (output = 0; output < OUTPUT_COUNT; output++)
        for (next = 0; next < BLOCK_ROWS; next++)
            totals[output * BLOCK_ROWS + next] = BIASES[output];
}

/* Row i's total for output k goes to totals[k * BLOCK_ROWS + i], which is aligned as a vector. */
static void total_in_vectors(const row_batch *rows, row_block *block, sum_type *totals)
{
    fetcher ahead = fetch_after(rows, BLOCK_ROWS);
    const tree_row *tree;
    fill_block(rows, block, totals, &ahead);
    for (tree = TREES; tree != TREES + TREE_COUNT; tree++)
        add_tree(tree, block, totals, &ahead);
}
