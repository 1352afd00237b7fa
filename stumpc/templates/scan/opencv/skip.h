/* ---- The windows that OpenCV skips ------------------------------------------------------- */

static const rule_row *first_stage(const exact_tables *model)
{
    const rule_row *rule = model->rules;
    while (rule->kind == RULE_PREFILTER || rule->kind == RULE_TREE)
        rule = model->rules + rule->first + (rule->kind == RULE_PREFILTER);
    return rule->kind == RULE_ALL ? model->rules + rule->first : rule;
}

/* OpenCV skips the window after each one that its first stage rejects. So it never sees a window
 * that follows an odd run of rejections, and only a hit needs to look back and count them. */
static inline int is_skipped(scanner *s, int32_t x, int32_t y)
{
    const region held = s->exact->holds;
    const rule_row *stage = first_stage(s->model);
    verdict unused = {0, 0, 0, 0, 0, 0};
    sample window;
    int skipped = 0;
    for (x -= s->at.step; x >= 0; x -= s->at.step, skipped = !skipped) {
        if (x < s->exact->holds.left) {
            const region before = {larger(x - BLOCK_MARGIN, 0), y, x + 1, y + 1};
            load_block(s->exact, s->image, &s->at, before);
        }
        if (!open_window(s->exact, x, y, &window) ||
            run_rule(s->model, stage, window, TO_SKIP, &unused) != REJECTED)
            break;
    }
    if (s->exact->holds.left != held.left)
        load_block(s->exact, s->image, &s->at, held);
    return skipped;
}
