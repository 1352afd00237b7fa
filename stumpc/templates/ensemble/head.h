/* ---- From totals to answers ----------------------------------------------------------------
 *
 * Rows go a few at a time, each in a lane: output k of lane j is scores[k * lanes + j].
 */

#define HEAD_LANES (BLOCK_ROWS < 8 ? 1 : 8)
#if INTEGER
#define LEAST_SCORE 1
#elif NARROW_DOUBLE
#define LEAST_SCORE 1e-37
#else
#define LEAST_SCORE 2.2250738585072014e-308
#endif

HOT void to_scores(const sum_type *restrict totals, size_t stride, int lanes, total_type *restrict scores)
{
    int k, j;
    for (k = 0; k < OUTPUT_COUNT; k++, totals += stride, scores += lanes)
        for (j = 0; j < lanes; j++)
            scores[j] = (total_type)totals[j] / DIVISOR;
}

HOT void find_best(const total_type *restrict scores, int lanes, total_type *restrict best)
{
    int k, j;
    for (j = 0; j < lanes; j++)
        best[j] = scores[j];
    for (k = 1; k < OUTPUT_COUNT; k++)
        for (scores += lanes, j = 0; j < lanes; j++)
            best[j] = scores[j] > best[j] ? scores[j] : best[j];
}

/* The first output that has the best score, with no branch to mispredict. */
HOT class_type place_of(total_type best, const total_type *scores, int lanes)
{
    int32_t k, place = 0, before = 1;
    for (k = 0; k < OUTPUT_COUNT - 1; k++, scores += lanes)
        place += before &= *scores < best;
    return (class_type)place;
}

/* One lane's results, and where the next row's go. Two classes have one score, as a booster's do. */
HOT total_type *write_results(const total_type *scores, int lanes, int linked, total_type *results)
{
    int k;
#if TWO_CLASSES
    if (!linked)
        return *results = scores[lanes] - scores[0] - LEAST_SCORE, results + 1;
#endif
    (void)linked;
    for (k = 0; k < OUTPUT_COUNT; k++, scores += lanes)
        *results++ = *scores;
    return results;
}

/* Returns the class. The results are the scores or, if `linked`, what the link makes of them. */
static int32_t answer_row(sample row, int linked, total_type *results)
{
    sum_type totals[OUTPUT_COUNT];
    total_type scores[OUTPUT_COUNT], best;
    class_type place;
    total_row(row, totals);
    to_scores(totals, 1, 1, scores);
    find_best(scores, 1, &best);
    place = place_of(best, scores, 1);
#if !INTEGER
    if (linked)
        apply_link(scores, 1, &best);
#endif
    if (results)
        write_results(scores, 1, linked, results);
    return place;
}

typedef struct {
    sum_type totals[OUTPUT_COUNT * BLOCK_ROWS];
    total_type scores[OUTPUT_COUNT * HEAD_LANES];
} head_memory;

#define HEAD_BYTES ((sizeof(head_memory) + 63) / 64 * 64)
#define ROWS_BYTES (64 + HEAD_BYTES + BLOCK_BYTES)

static void answer_block(head_memory *memory, size_t count, int linked, class_type *classes, total_type *results)
{
    size_t first, j;
    for (first = 0; first < count; first += HEAD_LANES) {
        const size_t lanes = count - first < HEAD_LANES ? count - first : HEAD_LANES;
        total_type best[HEAD_LANES];
        to_scores(memory->totals + first, BLOCK_ROWS, HEAD_LANES, memory->scores);
        find_best(memory->scores, HEAD_LANES, best);
        for (j = 0; classes && j < lanes; j++)
            *classes++ = place_of(best[j], memory->scores + j, HEAD_LANES);
#if !INTEGER
        if (linked)
            apply_link(memory->scores, HEAD_LANES, best);
#endif
        for (j = 0; results && j < lanes; j++)
            results = write_results(memory->scores + j, HEAD_LANES, linked, results);
    }
}

/* As `answer_row` for each row. Either the classes or the results may be null. */
static void answer_rows(const row_batch *rows, void *workspace, int linked, class_type *classes, total_type *results)
{
    char *aligned = (char *)workspace + (0 - (uintptr_t)workspace) % 64;
    head_memory *memory = (head_memory *)(void *)aligned;
    size_t first;
    for (first = 0; first < rows->count; first += BLOCK_ROWS) {
        const row_batch block = some_rows(rows, first, BLOCK_ROWS);
        total_block(&block, aligned + HEAD_BYTES, memory->totals);
        answer_block(memory, block.count, linked, classes ? classes + first : NULL,
                     results ? results + first * (TWO_CLASSES && !linked ? 1 : OUTPUT_COUNT) : NULL);
    }
}
