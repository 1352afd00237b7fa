/* ---- The scan without vectors ------------------------------------------------------------ */

/* Windows that pass the first stage of a cascade wait in a queue. Each later test then runs on all
 * of them in one loop, which reads its table once and has no branch to mispredict. */
typedef struct {
    int32_t count;
    sample windows[QUEUED_WINDOWS];
    total_type totals[QUEUED_WINDOWS];
    sample row[BLOCK_COLUMNS];
    uint8_t is_open[BLOCK_COLUMNS], passed[QUEUED_WINDOWS];
} window_queue;

/* A super tree that does not pay gives way to its original, which the queue runs faster. */
static inline const rule_row *quickest(const exact_tables *model, const rule_row *rule)
{
    return HAS_TREE && rule->kind == RULE_TREE && !rule->pays ? model->rules + rule->first : rule;
}

static inline int passes(const exact_tables *model, const rule_row *rule, sample window, verdict *out)
{
    if (rule->unrolled && (!HAS_TREE || rule->kind != RULE_TREE) && rule->pays)
        return run_unrolled(model, rule->unrolled, window, out) != REJECTED;
    return run_rule(model, rule, window, TO_DECIDE, out) != REJECTED;
}

HOT void add_stump(const exact_tables *model, const node_row *node, int rect_count, window_queue *v)
{
    const total_type leaves[2] = {model->leaves[~node->next[0]], model->leaves[~node->next[1]]};
    const threshold_type threshold = node->threshold;
    const int32_t count = v->count;
    const rect_row *from = model->rects + node->feature;
    rect_row rects[3];
    int32_t i;
    rects[0] = from[0], rects[1] = from[1], rects[2] = from[rect_count - 1];
    for (i = 0; i < count; i++)
        v->totals[i] += leaves[haar_is_below(rects, rect_count, v->windows[i], threshold)];
}

static void add_term(const exact_tables *model, int32_t term, window_queue *v)
{
    const node_row *node = model->nodes + larger(term, 0);
    const int is_stump = NORMALISED && term >= 0 && node->next[0] < 0 && node->next[1] < 0;
    int32_t i, tests = 0;
    if (is_stump && node->kind == 2)
        add_stump(model, node, 2, v);
    else if (is_stump && node->kind == 3)
        add_stump(model, node, 3, v);
    else
        for (i = 0; i < v->count; i++)
            v->totals[i] += model->leaves[find_leaf(model, term, v->windows[i], &tests)];
}

static void run_stage(const exact_tables *model, const rule_row *stage, window_queue *v)
{
    const int32_t count = v->count;
    verdict unused = {0, 0, 0, 0, 0, 0};
    int32_t i;
    if (stage->kind != RULE_SUM || stage->lows >= 0 || stage->pays) {
        for (i = 0; i < count; i++, unused.tests = 0)
            v->passed[i] = (uint8_t)passes(model, stage, v->windows[i], &unused);
        return;
    }
    for (i = 0; i < count; i++)
        v->totals[i] = stage->bias;
    for (i = 0; i < stage->count; i++)
        add_term(model, model->terms[stage->first + i], v);
    for (i = 0; i < count; i++)
        v->passed[i] = v->totals[i] >= stage->threshold;
}

/* Apart from the stage, or each window would wait to learn where the last one went. */
static void keep_passed(window_queue *v)
{
    int32_t i, kept = 0;
    for (i = 0; i < v->count; kept += v->passed[i++])
        v->windows[kept] = v->windows[i];
    v->count = kept;
}

static void empty_queue(scanner *s, window_queue *v)
{
    const rule_row *top = s->model->rules;
    int32_t i;
    for (i = 1; top->kind == RULE_ALL && i < (HAS_COARSE && s->seeding ? s->seeding->stages : top->count) && v->count; i++) {
        run_stage(s->model, quickest(s->model, top + top->first + i), v);
        keep_passed(v);
    }
    for (i = 0; i < v->count; i++) {
        const int32_t corner = (int32_t)(v->windows[i].sums - s->exact->sums);
        const int32_t x = s->exact->holds.left + corner % BLOCK_STRIDE;
        const int32_t y = s->exact->holds.top + corner / BLOCK_STRIDE;
        verdict found = {0, 0, 0, 0, 0, 0};
#if HAS_COARSE
        if (s->seeding) {
            int32_t passed = s->seeding->stages;
            while (passed < s->seeding->last && passes(s->model, top + top->first + passed, v->windows[i], &found))
                passed++;
            record_seed(s, x, y, passed);
            continue;
        }
#endif
        /* Only the last stage gives the score, but any noisy-OR may give the view. */
        if (!HAS_NOISY_OR && top->kind == RULE_ALL)
            found.proven = ((uint64_t)1 << smaller(top->count - 1, 63)) - 1;
        if (!(OPENCV_SCAN && is_skipped(s, x, y)) &&
            run_rule(s->model, top, v->windows[i], TO_SCORE, &found) != REJECTED)
            record(s, x, y, &found);
    }
    v->count = 0;
}

/* Checks every window of a region that fits a block. */
static void check_region(scanner *s, window_queue *v, region origins)
{
    const exact_tables *model = s->model;
    const rule_row *top = model->rules;
    const rule_row *first = quickest(model, top->kind == RULE_ALL ? top + top->first : top);
    /* Does `first` reject just what OpenCV's first stage does? Then no skipped window need be run. */
    const int can_skip = OPENCV_SCAN && !HAS_PREFILTER && !(HAS_COARSE && s->seeding);
    const int32_t step = s->at.step;
    region padded = origins;
    int32_t x, y, i;
    if (OPENCV_SCAN)
        padded.left = larger(origins.left - BLOCK_MARGIN, 0);
    load_block(s->exact, s->image, &s->at, padded);
    v->count = 0;
    for (y = origins.top; y < origins.bottom; y += step) {
        verdict unused = {0, 0, 0, 0, 0, 0};
        int in_step = !origins.left; /* is this window sure to be one that OpenCV sees? */
        /* In a loop of their own, the square roots overlap. */
        for (x = origins.left, i = 0; OPEN_AHEAD && x < origins.right; x += step, i++)
            v->is_open[i] = (uint8_t)open_window(s->exact, x, y, v->row + i);
        for (x = origins.left, i = 0; x < origins.right; x += step, i++) {
            if (!(OPEN_AHEAD ? v->is_open[i] : open_window(s->exact, x, y, v->row + i)))
                in_step = 1;
            else if (passes(model, first, v->row[i], &unused))
                in_step = 1, v->windows[v->count++] = v->row[i];
            else if (can_skip && in_step)
                x += step, i++;
        }
        if (v->count > QUEUED_WINDOWS - BLOCK_COLUMNS)
            empty_queue(s, v);
    }
    empty_queue(s, v);
}
