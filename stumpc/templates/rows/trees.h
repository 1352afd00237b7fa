/* ---- From planes to totals --------------------------------------------------------------- */

INLINE void find_labels(const tree_row *tree, row_block *block, byte_vec *labels)
{
    const move_row *move = MOVES + tree->first, *end = move + tree->count;
    byte_vec at[GROUPS] = {{0}};
    int g;
    for (; move != end; move++)
        EACH(g, GROUPS)
            at[g] ^= (block->planes[move->plane][g] > move->bar) & (at[g] == move->from) & move->change;
    EACH(g, GROUPS)
        labels[g] = at[g];
}

#if VECTOR_BYTES == 32
#define PERMUTED_LEAVES 8

/* So few leaves fit in a register, or in one for each half of a double. */
INLINE void add_few_leaves(const sum_type *values, byte_vec labels, total_vec *totals)
{
    const __m256 first = _mm256_loadu_ps((const float *)(const void *)values), second = _mm256_loadu_ps((const float *)(const void *)(values + 4));
    const __m256 low = _mm256_shuffle_ps(first, second, 0x88), high = _mm256_shuffle_ps(first, second, 0xdd);
    int k;
    if (sizeof(sum_type) == sizeof(float)) {
        EACH(k, 4)
            totals[k] += (total_vec)_mm256_permutevar8x32_ps(first, _mm256_srli_epi32((__m256i)labels, 8 * k));
        return;
    }
    labels = (byte_vec)_mm256_shuffle_epi32(_mm256_shuffle_epi8(_mm256_set1_epi64x(0x0706030205040100), (__m256i)labels), 0xd8);
    EACH(k, 4) {
        const __m256i places = _mm256_srli_epi32((__m256i)labels, 8 * k);
        const __m256 lows = _mm256_permutevar8x32_ps(low, places), highs = _mm256_permutevar8x32_ps(high, places);
        totals[k] += (total_vec)_mm256_unpacklo_ps(lows, highs);
        totals[TOTAL_VECTORS - 4 + k] += (total_vec)_mm256_unpackhi_ps(lows, highs);
    }
}
#endif

INLINE void add_leaves(const sum_type *values, const uint8_t *labels, total_vec *totals)
{
    int k, j;
    __asm__("" : "+r"(values)); /* or the compiler adds the table's offset to every label */
    EACH(k, TOTAL_VECTORS) {
        total_vec lanes = {0};
        EACH(j, TOTAL_LANES)
            lanes[j] = values[labels[j * TOTAL_VECTORS + k]];
        totals[k] += lanes;
    }
}

static fetcher add_trees(const tree_row *trees, int count, row_block *block, int groups, fetcher ahead)
{
    int i, g, k;
    for (i = 0; i < count; i++)
        find_labels(trees + i, block, block->labels[i]);
    for (g = 0; g < groups; g++) {
        total_vec totals[TOTAL_VECTORS];
        EACH(k, TOTAL_VECTORS)
            totals[k] = block->totals[g][k];
        for (i = 0; i < count; i++) {
            fetch_some(&ahead);
#ifdef PERMUTED_LEAVES
            if (MOST_LABELS <= PERMUTED_LEAVES)
                add_few_leaves(VALUES + trees[i].values, block->labels[i][g], totals);
            else
#endif
                add_leaves(VALUES + trees[i].values, (const uint8_t *)&block->labels[i][g], totals);
        }
        EACH(k, TOTAL_VECTORS)
            block->totals[g][k] = totals[k];
    }
    return ahead;
}

static void report_group(const total_vec *totals, size_t first, uint8_t *accepted, double *scores)
{
    int row;
    for (row = 0; row < GROUP_ROWS; row++) {
        const int byte = byte_of_row(row);
        report_total(totals[byte % TOTAL_VECTORS][byte / TOTAL_VECTORS], first + (size_t)row, accepted, scores);
    }
}

static void classify_groups(const row_batch *rows, row_block *block, uint8_t *accepted, double *scores)
{
    size_t next = 0, firsts[GROUPS];
    while (next < rows->count) {
        fetcher ahead = fetch_from(rows, next + GROUPS * GROUP_ROWS);
        int32_t tree, left;
        int groups, g, k;
        for (groups = 0; groups < GROUPS && next < rows->count; groups++, next += GROUP_ROWS) {
            firsts[groups] = group_start(rows, next);
            rank_group(*rows, firsts[groups], block, groups);
            look_up_group(rows, firsts[groups], block, groups);
            EACH(k, TOTAL_VECTORS)
                block->totals[groups][k] = in_every_lane(SUM_BIAS);
        }
        for (tree = 0; (left = TERM_COUNT - tree) > 0; tree += TREES_AT_ONCE)
            ahead = add_trees(TREES + tree, left < TREES_AT_ONCE ? left : TREES_AT_ONCE, block, groups, ahead);
        for (g = 0; g < groups; g++)
            report_group(block->totals[g], firsts[g], accepted, scores);
    }
}
