/* ---- Rules, run from their tables -------------------------------------------------------- */

static decision run_rule(const exact_tables *, const rule_row *, sample, purpose, verdict *);

static decision run_sum(const exact_tables *model, const rule_row *sum, sample in, verdict *out)
{
    const FLASH_MEMORY index_type *terms = model->terms + sum->first;
    total_type total = sum->bias, bar = sum->threshold;
    decision if_reached = ACCEPTED;
    int32_t i = 0, tests = 0;
    if (sum->unrolled) {
        const int32_t result = run_unrolled(model, sum->unrolled, in, out);
        if (result < UNFINISHED)
            return (decision)result;
        i = result - UNFINISHED;
        total = out->total;
    }
    for (; i < sum->count; i++) {
        const leaf_type value = model->leaves[find_leaf(model, terms[i], in, &tests)];
#if HAS_SUM32
        total = sum->kind == RULE_SUM32 ? (float)((float)total + (float)value) : total + value;
#else
        total += value;
#endif
        if (HAS_BOUNDS && sum->lows >= 0 && total < model->bounds[sum->lows + i]) {
            bar = model->bounds[sum->lows + i];
            break;
        }
        if (HAS_BOUNDS && sum->highs >= 0 && total >= model->bounds[sum->highs + i]) {
            bar = model->bounds[sum->highs + i];
            if_reached = ACCEPTED_EARLY;
            break;
        }
    }
    out->tests += tests;
    return conclude(out, total, bar, if_reached);
}

static decision run_chain(const exact_tables *model, const rule_row *chain, sample in, purpose why,
                          verdict *out)
{
    const rule_row *parts = model->rules + chain->first;
    const decision go_on = chain->kind == RULE_ALL ? ACCEPTED : REJECTED;
    decision last = go_on;
    uint64_t proven = out->proven;
    int32_t i;
    out->proven = 0;
    for (i = 0; i < chain->count && last == go_on; i++, proven >>= 1)
        if (!(proven & 1))
            last = run_rule(model, parts + i, in, why, out);
    out->stage = i - 1;
    return last;
}

#if HAS_NOISY_OR
static decision run_views(const exact_tables *model, const rule_row *rule, sample in,
                          const double *shares, verdict *out)
{
    const double most = exponential(CERTAIN);
    double odds = 0, best = 0;
    int32_t i;
    for (i = 0; i < rule->count; i++) {
        double own;
        run_sum(model, model->rules + rule->first + i, in, out);
        own = exponential(out->total - out->bar);
        if (shares)
            own = shares[i] * own / (1 + (1 - shares[i]) * own);
        odds = odds + own + odds * own;
        odds = odds < most ? odds : most;
        if (own > best) {
            best = own;
            out->view = i;
        }
    }
    return conclude(out, logarithm(odds), rule->threshold, ACCEPTED);
}

static decision run_noisy_or(const exact_tables *model, const rule_row *rule, sample in,
                             purpose why, verdict *out)
{
#if HAS_GATE
    if (rule->lows >= 0) {
        double shares[GATE_MOST];
        /* A gate is dear and only lowers the odds, so what fails without it need not ask it. */
        if (why == TO_DECIDE && run_views(model, rule, in, NULL, out) == REJECTED)
            return REJECTED;
        share_out(model->bounds + rule->lows, rule->root, rule->count, in, shares);
        return run_views(model, rule, in, shares, out);
    }
#endif
    (void)why;
    return run_views(model, rule, in, NULL, out);
}
#endif

#if HAS_TREE
static decision run_tree(const exact_tables *model, const rule_row *tree, sample in, purpose why,
                         verdict *out)
{
    const rule_row *original = model->rules + tree->first, *tail = original + 1;
    const total_type sure_above = tail->threshold + tail->bias, sure_below = tail->threshold - tail->bias;
    const end_row *end;
    verdict uncounted = {0, 0, 0, 0, 0, 0};
    total_type low, high;
    int32_t i;
    if (why != TO_COUNT && (why != TO_DECIDE || !tree->pays))
        return run_sum(model, original, in, out);
    if (tree->unrolled) {
        i = run_unrolled(model, tree->unrolled, in, out);
        return i < UNFINISHED ? (decision)i : run_sum(model, original, in, &uncounted);
    }
    end = model->ends + find_leaf(model, tree->root, in, &out->tests);
    low = end->low;
    high = end->high;
    for (i = 0; i < tail->count && low < sure_above && high >= sure_below; i++) {
        if (!bit_at(model->sets + end->settled, (uint32_t)i)) {
            const int32_t leaf = find_leaf(model, model->terms[tail->first + i], in, &out->tests);
            low += model->leaves[leaf] - model->bounds[tail->lows + i];
            high += model->leaves[leaf] - model->bounds[tail->highs + i];
        }
    }
    if (low >= sure_above || high < sure_below)
        return low >= sure_above ? ACCEPTED : REJECTED;
    return run_sum(model, original, in, &uncounted);
}
#endif

#if HAS_PREFILTER
static decision run_prefilter(const exact_tables *model, const rule_row *prefilter, sample in,
                           purpose why, verdict *out)
{
    const rule_row *early = model->rules + prefilter->first, *original = early + 1;
    const decision first = why == TO_SKIP ? ACCEPTED : run_sum(model, early, in, out);
    if (first == ACCEPTED)
        return run_rule(model, original, in, why, out);
    if (why == TO_SCORE)
        run_rule(model, original, in, why, out);
    return first == REJECTED ? REJECTED : ACCEPTED;
}
#endif

static decision run_rule(const exact_tables *model, const rule_row *rule, sample in, purpose why,
                         verdict *out)
{
    switch (rule->kind) {
    case RULE_ALL:
    case RULE_ANY:
        return run_chain(model, rule, in, why, out);
#if HAS_NOISY_OR
    case RULE_NOISY_OR:
        return run_noisy_or(model, rule, in, why, out);
#endif
#if HAS_TREE
    case RULE_TREE:
        return run_tree(model, rule, in, why, out);
#endif
#if HAS_PREFILTER
    case RULE_PREFILTER:
        return run_prefilter(model, rule, in, why, out);
#endif
    default:
        return run_sum(model, rule, in, out);
    }
}

HOT int accepts(const exact_tables *model, sample in, purpose why, verdict *out)
{
#if HAS_TREE /* the way through the tables would cost more than a short tree does */
    if (why == TO_DECIDE && model->rules->kind == RULE_TREE && model->rules->unrolled) {
        int32_t decided;
        out->total = out->bar = 0;
        out->tests = 0;
        decided = run_unrolled(model, model->rules->unrolled, in, out);
        if (decided < UNFINISHED)
            return decided;
    }
#endif
    memset(out, 0, sizeof *out);
    return run_rule(model, model->rules, in, why, out) != REJECTED;
}
