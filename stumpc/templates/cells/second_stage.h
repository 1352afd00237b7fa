/* ---- The second stage: each step crops the proposals, scores them and corrects their boxes */

/* Gives a finding the box of this centre and size, which count in the pixels of a crop. */
static void set_bounds(const stage_row *stage, pose at, int32_t dx, int32_t dy, int32_t width, int32_t height, finding *f)
{
    const int64_t across = is_stretched(stage) ? at.u : whole_root((uint64_t)(at.u * at.u + at.v * at.v));
    const pose centre = moved(stage, at, dx, dy);
    f->width = larger((int32_t)held(enlarged(width, across), 2 * MAX_IMAGE_SIDE), 1);
    f->height = larger((int32_t)held(enlarged(height, is_stretched(stage) ? at.v : across), 2 * MAX_IMAGE_SIDE), 1);
    f->x = (int32_t)((centre.x - (f->width - 1) * (ONE / 2)) >> 16);
    f->y = (int32_t)((centre.y - (f->height - 1) * (ONE / 2)) >> 16);
}

/* After the last step. `shape` holds what its regression adds to the stage's. */
static void place_shape(const forest_tables *forest, const stage_row *stage, const step_row *last, pose at, int32_t *shape, finding *f)
{
    const int32_t half = BOX_BITS + last->cell_bits - 1, middle_x = last->columns << half, middle_y = last->rows << half;
    int32_t i;
    for (i = 0; i < 4 + 2 * LANDMARKS; i++)
        shape[i] += forest->shapes[stage->first_shape + i];
    set_bounds(stage, at, shape[0] - middle_x, shape[1] - middle_y, shape[2], shape[3], f);
    for (i = 0; i < LANDMARKS; i++) {
        const pose point = moved(stage, at, shape[4 + 2 * i] - middle_x, shape[5 + 2 * i] - middle_y);
        f->points[i][0] = (int32_t)(point.x >> (16 - POINT_BITS));
        f->points[i][1] = (int32_t)(point.y >> (16 - POINT_BITS));
    }
}

/* Adds a step's totals to the score of each class, and takes the best. Returns whether that reaches the floor. */
static int add_scores(const forest_tables *forest, const step_row *step, const int32_t *totals, int32_t *scores, finding *f)
{
    const class_row *classes = forest->classes + step->first_class;
    int32_t best = 0, k;
    for (k = 0; k < step->classifier.outputs; k++) {
        const int64_t carried = (int64_t)scores[k] * step->carry >> SCORE_BITS;
        scores[k] = (int32_t)held(carried + (int64_t)totals[k] * step->unit + classes[k].bias, INT32_MAX);
        best = scores[k] > scores[best] ? k : best;
    }
    f->label = classes[best].label < 0 ? f->label : classes[best].label;
    f->score = as_score(scores[best]);
    return scores[best] >= step->floor;
}

/* Takes one step for the live proposals of a batch, and returns those that it keeps. */
static window_set take_step(const subject *of, const stage_row *stage, const step_row *step, finding *found, window_set live,
                            scan_memory *memory)
{
    const forest_tables *forest = of->forests;
    const int is_last = step + 1 == forest->steps + stage->first_step + stage->steps;
    const int has_shape_trees = is_last && stage->shape_regression.count;
    crop_batch *batch = &memory->crops;
    window_set left;
    if (step->classifier.count || step->regression.count || has_shape_trees)
        cut_crops(&of->frame, stage, step, found, live, memory);
    live = classify_crops(forest, step, live, batch);
    for (left = live; left; left &= left - 1) {
        const int32_t x = first_window(left);
        if (!add_scores(forest, step, batch->totals[x], batch->scores[x], found + x))
            live ^= left & (0 - left);
    }
    regress_crops(forest, &stage->shape_regression, has_shape_trees ? live : 0, batch);
    for (left = has_shape_trees ? live : 0; left; left &= left - 1) {
        const int32_t x = first_window(left);
        place_shape(forest, stage, step, found[x].at, batch->totals[x], found + x);
    }
    regress_crops(forest, &step->regression, live, batch);
    for (left = live; left; left &= left - 1) {
        finding *f = found + first_window(left);
        int32_t *totals = batch->totals[first_window(left)];
        f->at = corrected(stage, f->at, totals);
        if (!is_last) {
            set_bounds(stage, f->at, 0, 0, step->width, step->height, f);
            f->at = held_pose(f->at.x, f->at.y, f->at.u * step->width / step[1].width, f->at.v * step->height / step[1].height);
            continue;
        }
        if (!has_shape_trees) {
            memset(totals, 0, (4 + 2 * LANDMARKS) * sizeof *totals);
            place_shape(forest, stage, step, f->at, totals, f);
        }
        if (!is_stretched(stage))
            f->angle = f->box_angle = angle_of(f->at.u, -f->at.v);
        f->score = as_score(held((as_fixed(f->score) * stage->weight >> SCORE_BITS) + stage->bias, INT32_MAX));
    }
    return live;
}

/* Takes the steps from `first` to `last` for a batch of proposals. Those that are rejected get no neighbours. */
static void refine_batch(const subject *of, const stage_row *stage, const step_row *first, const step_row *last, finding *found,
                         int32_t count, scan_memory *memory)
{
    const window_set all = windows_before(count);
    window_set live = all, left;
    int32_t x, k;
    for (x = 0; x < count; x++)
        for (k = 0; k < first->classifier.outputs; k++)
            memory->crops.scores[x][k] = (int32_t)held(as_fixed(found[x].score), INT32_MAX);
    for (; first <= last && live; first++)
        live = take_step(of, stage, first, found, live, memory);
    for (left = all & ~live; left; left &= left - 1)
        found[first_window(left)].neighbors = 0;
}

/* Drops the findings without neighbours, and returns how many are left. */
static int32_t drop_rejected(finding *found, int32_t count)
{
    int32_t kept = 0, i;
    for (i = 0; i < count; i++)
        if (found[i].neighbors)
            found[kept++] = found[i];
    return kept;
}

/* Non-maximum suppression, by way of a hit for each finding. */
static int32_t suppress_findings(const suppression_row *rule, finding *found, int32_t count, hit *hits)
{
    int32_t i;
    for (i = 0; i < count; i++) {
        const finding *f = found + i;
        const hit own = {f->score, f->score, f->x, f->y, f->width, f->height, WAITING, f->label, 0, i, 0, 0};
        hits[i] = own;
    }
    gather_groups(NULL, rule, hits, count);
    for (i = 0; i < count; i++) {
        const hit *h = hits + i;
        finding *f = found + h->column;
        f->x = h->x, f->y = h->y, f->width = h->width, f->height = h->height;
        f->score = h->score;
        f->neighbors = h->neighbors;
    }
    return drop_rejected(found, count);
}

/* Takes every step, and returns how many findings are left. `spare` has room for as many hits. */
static int32_t refine(const subject *of, const stage_row *stage, finding *found, int32_t count, hit *spare, scan_memory *memory)
{
    const step_row *first = of->forests->steps + stage->first_step, *end = first + stage->steps, *last;
    int32_t i;
    for (; first < end; first = last + 1) {
        for (last = first; !last->suppresses && last + 1 < end;)
            last++;
        for (i = 0; i < count; i += ROW_WINDOWS)
            refine_batch(of, stage, first, last, found + i, smaller(count - i, ROW_WINDOWS), memory);
        count = drop_rejected(found, count);
        if (last->suppresses)
            count = suppress_findings(&last->suppression, found, count, spare);
    }
    return count;
}
