/* ---- From groups to findings ------------------------------------------------------------- */

static inline int is_inspected(const forest_tables *forest, const options_type *options)
{
    return HAS_INSPECTION && forest->inspection->columns && options->min_neighbors > 0;
}

/* The votes that a group needs, as `suppress` takes them. */
static inline int32_t least_votes(const forest_tables *forest, const options_type *options)
{
    return is_inspected(forest, options) ? forest->inspection->least_votes : options->min_neighbors > 0 ? options->min_neighbors : -1;
}

/* A view's box is the bound of its leaning object already, so only its quarter turns are undone. */
static finding finding_of(const forest_tables *forest, const hit *group)
{
    const int32_t turn = group->view / forest->detector->views;
    finding f;
    memset(&f, 0, sizeof f);
    f.score = group->score, f.total = group->total;
    f.width = turn % 2 ? group->height : group->width;
    f.height = turn % 2 ? group->width : group->height;
    f.x = group->x + ((group->width - f.width + 1) >> 1);
    f.y = group->y + ((group->height - f.height + 1) >> 1);
    f.neighbors = group->neighbors;
    f.view = group->view % forest->detector->views;
    f.label = view_of(forest, group)->label;
    f.box_angle = wrapped(90 * DEGREE * turn);
    f.angle = wrapped(f.box_angle + view_of(forest, group)->angle);
    return f;
}

#if HAS_INSPECTION
static int32_t describe_inspected(const subject *of, const options_type *options, const hit *groups, int32_t count,
                                  scan_memory *memory, finding *found)
{
    const int32_t most = inspected_at_once(of->forests->inspection);
    int32_t kept = 0, some, i;
    clear_zeros(memory);
    for (; (some = smaller(count, most)) > 0; count -= some, groups += some) {
        inspected seen[ROW_WINDOWS];
        for (i = 0; i < some; i++)
            seen[i].aligned = first_pose(of->forests, groups + i), seen[i].score = as_fixed(groups[i].score);
        inspect(of, memory, seen, some);
        for (i = 0; i < some; i++) {
            finding *f = found + kept;
            if (!seen[i].cells)
                continue;
            *f = finding_of(of->forests, groups + i);
            outline(of->forests, seen + i, f);
            kept += as_fixed(f->score) > (int64_t)options->min_neighbors << SCORE_BITS &&
                    has_wanted_size(options, f->width, f->height) && is_within(of->heading + f->angle, of->max_angle);
        }
    }
    return kept;
}
#endif

/* Writes the findings of these groups, and returns how many. */
static int32_t describe(const subject *of, const options_type *options, const hit *groups, int32_t count,
                        scan_memory *memory, finding *found)
{
    int32_t i;
#if HAS_INSPECTION
    if (is_inspected(of->forests, options))
        return describe_inspected(of, options, groups, count, memory, found);
#endif
    (void)options, (void)memory;
    for (i = 0; i < count; i++)
        found[i] = finding_of(of->forests, groups + i);
    return count;
}
