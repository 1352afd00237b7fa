/* ---- A sum of trees on one row ----------------------------------------------------------- */

HOT int may_exit(const exact_tables *model, const rule_row *sum, int32_t term)
{
    return HAS_BOUNDS && ((sum->lows >= 0 && model->bounds[sum->lows + term] > MINUS_INFINITY) ||
                          (sum->highs >= 0 && model->bounds[sum->highs + term] < INFINITY));
}

/* Walks the trees up to the next exit together, and adds their leaves in order. */
static decision walk_sum(const exact_tables *model, const rule_row *sum, sample row, verdict *out)
{
    const int narrow = HAS_SUM32 && sum->kind == RULE_SUM32, plain = is_plain(row);
    double total = sum->bias;
    int32_t at[2 * WALKERS], term = 0, count, i;
    while (term < sum->count) {
        count = 0;
        do
            at[count++] = model->terms[sum->first + term];
        while (!may_exit(model, sum, term++) && term < sum->count && count < WALKERS);
        out->tests += plain ? walk(model, row, 0, 1, at, (size_t)count) : walk(model, row, 0, 0, at, (size_t)count);
        for (i = 0; i < count; i++) {
            const leaf_type value = model->leaves[~at[i]];
            total = narrow ? (float)((float)total + (float)value) : total + value;
        }
        if (HAS_BOUNDS && sum->lows >= 0 && total < model->bounds[sum->lows + term - 1])
            return conclude(out, total, model->bounds[sum->lows + term - 1], REJECTED);
        if (HAS_BOUNDS && sum->highs >= 0 && total >= model->bounds[sum->highs + term - 1])
            return conclude(out, total, model->bounds[sum->highs + term - 1], ACCEPTED_EARLY);
    }
    return conclude(out, total, sum->threshold, ACCEPTED);
}
