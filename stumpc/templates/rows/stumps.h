/* ---- A sum of stumps on many rows: compare, select and add ------------------------------- */

static void fill_planes(row_batch rows, size_t row, row_block *block)
{
    const value_bits lowest = (value_bits)in_every_lane(-INFINITY);
    const source_row *source;
    int k;
    for (source = SOURCES; source != SOURCES + SOURCE_COUNT; source++) {
        value_vec values[VALUE_VECTORS];
        value_vec *kept = block->planes[source->planes[0]], *lowered = block->planes[source->planes[1]];
        load_column(rows, row, source->column, values);
        if (source->planes[0])
            EACH(k, VALUE_VECTORS)
                kept[k] = values[k];
        if (source->planes[1])
            EACH(k, VALUE_VECTORS) {
                const value_bits known = (value_bits)(values[k] == values[k]);
                lowered[k] = (value_vec)(((value_bits)values[k] & known) | (lowest & ~known));
            }
    }
}

/* Compilers do not find AVX's blend by themselves. */
#if VECTOR_BYTES == 32
INLINE total_vec where_below(total_vec value, total_vec threshold, total_vec yes, total_vec no)
{
    if (sizeof(sum_type) == sizeof(float))
        return (total_vec)_mm256_blendv_ps((__m256)no, (__m256)yes, _mm256_cmp_ps((__m256)threshold, (__m256)value, _CMP_GT_OQ));
    return (total_vec)_mm256_blendv_pd((__m256d)no, (__m256d)yes, _mm256_cmp_pd((__m256d)threshold, (__m256d)value, _CMP_GT_OQ));
}
#else
INLINE total_vec where_below(total_vec value, total_vec threshold, total_vec yes, total_vec no)
{
    const value_bits change = (value_bits)yes ^ (value_bits)no;
    return (total_vec)(((value_bits)(value < threshold) & change) ^ (value_bits)no);
}
#endif

static void add_stumps(const row_block *block, fetcher ahead, sum_type *results)
{
    total_vec totals[TOTAL_VECTORS];
    const stump_row *stump;
    int k;
    EACH(k, TOTAL_VECTORS)
        totals[k] = in_every_lane(SUM_BIAS);
    for (stump = STUMPS; stump != STUMPS + TERM_COUNT; stump++) {
        const value_vec *values = block->planes[stump->plane];
        const total_vec threshold = in_every_lane(stump->threshold);
        const total_vec yes = in_every_lane(stump->yes), no = in_every_lane(stump->no);
        fetch_some(&ahead);
        EACH(k, TOTAL_VECTORS)
            totals[k] += where_below(values[k], threshold, yes, no);
    }
    EACH(k, TOTAL_VECTORS)
        __builtin_memcpy(results + k * TOTAL_LANES, totals + k, VECTOR_BYTES);
}

static void classify_groups(const row_batch *rows, row_block *block, uint8_t *accepted, double *scores)
{
    size_t next, i;
    for (next = 0; next < rows->count; next += GROUP_ROWS) {
        const size_t first = group_start(rows, next);
        sum_type totals[GROUP_ROWS];
        fill_planes(*rows, first, block);
        add_stumps(block, fetch_from(rows, first + GROUP_ROWS), totals);
        for (i = 0; i < GROUP_ROWS; i++)
            report_total(totals[i], first + i, accepted, scores);
    }
}
