/* ---- From groups to findings ------------------------------------------------------------- */

static inline int is_refined(const forest_tables *forest, const options_type *options)
{
    return HAS_SECOND_STAGE && forest->detector->stages && options->min_neighbors > 0;
}

/* The votes that a group needs, as `suppress` takes them. */
static inline int32_t least_votes(const forest_tables *forest, const options_type *options)
{
    return is_refined(forest, options) ? forest->detector->proposal_votes : options->min_neighbors > 0 ? options->min_neighbors : -1;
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
#if HAS_SECOND_STAGE
    if (view_of(forest, group)->stage >= 0)
        f.at = first_pose(forest, forest->stages + view_of(forest, group)->stage, group);
#endif
    return f;
}

#if HAS_SECOND_STAGE
/* Moves the proposals for one second stage to the front, and returns how many they are. */
static int32_t take_proposals(const forest_tables *forest, int32_t stage, finding *found, int32_t count)
{
    int32_t taken = 0, i;
    for (i = 0; i < count; i++) {
        if (forest->views[found[i].view].stage == stage) {
            const finding proposal = found[i];
            found[i] = found[taken];
            found[taken++] = proposal;
        }
    }
    return taken;
}

/* Sends each finding through its second stage, if it has one, and keeps those that are asked for. */
static int32_t refine_all(const subject *of, const options_type *options, finding *found, int32_t count, hit *spare,
                          scan_memory *memory)
{
    finding *next = found, *end = found + count;
    int32_t kept = 0, index, i;
    for (index = -1; index < of->forests->detector->stages; index++) {
        const int32_t taken = take_proposals(of->forests, index, next, (int32_t)(end - next));
        const int32_t left = index < 0 ? taken : refine(of, of->forests->stages + index, next, taken, spare, memory);
        for (i = 0; i < left; i++) {
            finding *f = found + kept;
            *f = next[i];
            f->total = f->score;
            kept += as_fixed(f->score) > (int64_t)options->min_neighbors << SCORE_BITS &&
                    has_wanted_size(options, f->width, f->height) && is_within(of->heading + f->angle, of->max_angle);
        }
        next += taken;
    }
    return kept;
}
#endif

/* Writes the findings of these groups, which it may overwrite, and returns how many. */
static int32_t describe(const subject *of, const options_type *options, hit *groups, int32_t count, scan_memory *memory,
                        finding *found)
{
    int32_t i;
    for (i = 0; i < count; i++)
        found[i] = finding_of(of->forests, groups + i);
#if HAS_SECOND_STAGE
    if (is_refined(of->forests, options))
        return refine_all(of, options, found, count, groups, memory);
#endif
    (void)options, (void)memory;
    return count;
}
