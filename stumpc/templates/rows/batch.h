/* ---- A batch, row by row ----------------------------------------------------------------- */

/* Stages have no part in a score. */
#define ONLY_TO_SCORE (STAGED ? TO_SKIP : TO_SCORE)

#ifdef BUNDLED
static int accepts_in_bundles(sample row, purpose why, verdict *out)
{
    const int32_t found = STAGED && why != TO_SKIP ? total_in_bundles(row, 1, NULL) : -1;
    sum_type total = 0;
    if (found < 0 || why != TO_DECIDE)
        total_in_bundles(row, 0, &total);
    conclude(out, total, SUM_THRESHOLD, ACCEPTED);
    return found < 0 ? out->total >= out->bar : found;
}
#endif

/* A super tree that does not pay must not even cost the calls that lead past it. */
static inline int accepts_row(const exact_tables *model, sample row, purpose why, verdict *out)
{
    const rule_row *top = model->rules;
#ifdef BUNDLED
    if (why != TO_COUNT && (STAGED || !HAS_PREFILTER) && !(HAS_TREE && top->pays && why == TO_DECIDE))
        return accepts_in_bundles(row, why, out);
#endif
    if (!HAS_TREE || top->kind != RULE_TREE || top->pays || why == TO_COUNT)
        return accepts(model, row, why, out);
    memset(out, 0, sizeof *out);
    return run_sum(model, model->rules + top->first, row, out) != REJECTED;
}

static void classify_each(const exact_tables *model, const row_batch *rows, column_type *copy,
                          uint8_t *accepted, total_type *scores)
{
    const purpose why = !scores ? TO_DECIDE : accepted ? TO_SCORE : ONLY_TO_SCORE;
    size_t i;
    for (i = 0; i < rows->count; i++) {
        verdict found;
        const int yes = accepts_row(model, row_at(rows, i, copy), why, &found);
        if (accepted)
            accepted[i] = (uint8_t)yes;
        if (scores)
            scores[i] = found.total - found.bar;
    }
}
