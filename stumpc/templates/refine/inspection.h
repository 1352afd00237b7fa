/* ---- The inspection: closer looks at each group, cut upright and aligned ----------------- */

#define TURN_BITS 10
#define LARGEST_STEP (ONE << 14)
#define FURTHEST (ONE << 22)

static inline pose held_pose(int64_t x, int64_t y, int64_t u, int64_t v)
{
    const pose at = {held(x, FURTHEST), held(y, FURTHEST), held(u, LARGEST_STEP), held(v, LARGEST_STEP)};
    return at;
}

static pose first_pose(const forest_tables *forest, const hit *group)
{
    const int64_t step = (whole_root((uint64_t)area_of(group) << 16) << (8 + BOX_BITS)) / forest->inspection->size;
    direction d = view_of(forest, group)->leaning;
    int32_t turn;
    for (turn = group->view / forest->detector->views; turn; turn--) {
        const direction turned = {-d.sine, d.cosine};
        d = turned;
    }
    return held_pose((2 * (int64_t)group->x + group->width) * (ONE / 2), (2 * (int64_t)group->y + group->height) * (ONE / 2),
                     step * d.cosine >> UNIT_BITS, -step * d.sine >> UNIT_BITS);
}

/* The pose with its centre moved by so much, in the window's own axes. */
static inline pose moved(pose at, int64_t dx, int64_t dy)
{
    return held_pose(at.x + ((at.u * dx - at.v * dy) >> BOX_BITS), at.y + ((at.v * dx + at.u * dy) >> BOX_BITS), at.u, at.v);
}

static pose aligned_pose(const forest_tables *forest, int32_t part, const uint8_t *cells, pose at)
{
    int32_t change[4] = {0};
    int64_t a, b;
    regress(forest, part, cells, 4, change);
    at = moved(at, change[0], change[1]);
    a = (1 << TURN_BITS) + held(change[2], 1 << (TURN_BITS - 1)), b = held(change[3], 1 << (TURN_BITS - 1));
    return held_pose(at.x, at.y, (at.u * a - at.v * b) >> TURN_BITS, (at.v * a + at.u * b) >> TURN_BITS);
}

typedef struct {
    pose cut, aligned; /* before and after the last look's alignment */
    int64_t score;
    const uint8_t *cells; /* the last look's, in the memory; or null, once a look rejects */
} inspected;

/* Their cells lie side by side in the tile, so that a verifier can run on them as a batch. */
static int32_t inspected_at_once(const inspection_row *plan)
{
    return smaller(larger(TILE_COLUMNS / plan->columns, 1) * (HELD_ROWS / plan->rows), ROW_WINDOWS);
}

/* Sets the score of each window that passes, and returns which do. */
static window_set verify(const forest_tables *forest, const look_row *look, scan_memory *memory, const int32_t *places,
                         int32_t count, int32_t *scores)
{
    const part_row *sum = forest->parts + look->verifier;
    const uint8_t *cells = (const uint8_t *)memory->cells;
    window_set live = windows_before(count), left;
    int is_packed = 0;
#if VECTOR_BYTES
    if ((is_packed = look->suits_batches && count >= SMALLEST_BATCH) != 0) {
        const region whole = {0, 0, forest->inspection->columns, forest->inspection->rows};
        pack_windows(forest->detector, whole.right, 0, whole, cells, places, count, (uint8_t *)memory->packed);
        live = run_long_sum(forest, sum, (const uint8_t *)memory->packed, count, scores);
    }
#endif
    for (left = live; left; left &= left - 1) {
        const int32_t x = first_window(left);
        if (!(is_packed ? conclude_sum(sum, scores[x], scores + x) : finish_sum(forest, sum, start_of(forest, sum), cells + places[x], 0, scores + x)))
            live ^= left & (0 - left);
    }
    return live;
}

/* Takes every look at these, each from its aligned pose and its score. */
static void inspect(const subject *of, scan_memory *memory, inspected *all, int32_t count)
{
    const forest_tables *forest = of->forests;
    const inspection_row *plan = forest->inspection;
    const int32_t across = larger(TILE_COLUMNS / plan->columns, 1);
    uint8_t *cells = (uint8_t *)memory->cells;
    const look_row *look;
    int32_t i, y;
    for (i = 0; i < count; i++)
        all[i].cut = all[i].aligned, all[i].cells = cells;
    for (look = forest->looks; look < forest->looks + plan->looks; look++) {
        inspected *going[ROW_WINDOWS];
        int32_t places[ROW_WINDOWS], scores[ROW_WINDOWS], cut = 0;
        window_set live;
        for (i = 0; i < count; i++) {
            if (!all[i].cells)
                continue;
            all[i].cut = all[i].aligned, all[i].cells = NULL;
            places[cut] = cut / across * plan->rows * ROW_BYTES + cut % across * plan->columns;
            open_turned_channels(&memory->maker, &of->frame, all[i].cut, plan->columns, plan->rows);
            for (y = 0; y < plan->rows; y++)
                make_cells(&memory->maker, cells + places[cut] + y * ROW_BYTES);
            going[cut++] = all + i;
        }
        live = look->verifier ? verify(forest, look, memory, places, cut, scores) : windows_before(cut);
        for (; live; live &= live - 1) {
            inspected *each = going[i = first_window(live)];
            each->cells = cells + places[i];
            if (look->verifier)
                each->score = (held(each->score, INT32_MAX) * look->carry >> SCORE_BITS) + scores[i];
            if (look->alignment)
                each->aligned = aligned_pose(forest, look->alignment, each->cells, each->cut);
        }
    }
}

/* Gives a finding the box, angle, landmarks and score of an inspection that has just passed. */
static void outline(const forest_tables *forest, const inspected *seen, finding *f)
{
    const inspection_row *plan = forest->inspection;
    const int32_t half = BOX_BITS + forest->detector->cell_bits - 1;
    const int32_t middle_x = plan->columns << half, middle_y = plan->rows << half;
    const int64_t step = whole_root((uint64_t)(seen->cut.u * seen->cut.u + seen->cut.v * seen->cut.v));
    int32_t shape[4 + 2 * LANDMARKS], i;
    pose at;
    memcpy(shape, forest->shape, sizeof shape);
    if (plan->outline)
        regress(forest, plan->outline, seen->cells, 4 + 2 * LANDMARKS, shape);
    at = moved(seen->cut, shape[0] - middle_x, shape[1] - middle_y);
    f->width = larger((int32_t)held(enlarged(shape[2], step), 2 * MAX_IMAGE_SIDE), 1);
    f->height = larger((int32_t)held(enlarged(shape[3], step), 2 * MAX_IMAGE_SIDE), 1);
    f->x = (int32_t)((at.x - (f->width - 1) * (ONE / 2)) >> 16);
    f->y = (int32_t)((at.y - (f->height - 1) * (ONE / 2)) >> 16);
    for (i = 0; i < LANDMARKS; i++) {
        at = moved(seen->cut, shape[4 + 2 * i] - middle_x, shape[5 + 2 * i] - middle_y);
        f->points[i][0] = (int32_t)(at.x >> (16 - POINT_BITS)), f->points[i][1] = (int32_t)(at.y >> (16 - POINT_BITS));
    }
    f->angle = f->box_angle = angle_of(seen->aligned.u, -seen->aligned.v);
    f->score = f->total = as_score(held((held(seen->score, INT32_MAX) * plan->weight >> SCORE_BITS) + plan->bias, INT32_MAX));
}
