/* ---- The exact check of one long sum, on several windows at once ------------------------- */

/* A cascade's proofs spare a hit all but its last stage. A long sum has no stages, and its total
 * is the score, so each hit must take every test. Here the hits of a tile take them together. */
#define SEATS (LANES / 2)

typedef struct {
    wide sums[(WINDOW_HEIGHT + 1) * BLOCK_STRIDE]; /* laid out as a block, whose tables it uses */
    real norms;
    int32_t x[SEATS], y[SEATS], count;
} bench;

INLINE wide weighted_sums(const bench *b, const rect_row *rect)
{
    const wide *top = b->sums + rect->origin, *bottom = top + rect->down;
    return (top[0] - top[rect->across] - bottom[0] + bottom[rect->across]) * (uint32_t)rect->weight;
}

/* Every window meets every node, parents first, and moves on from the one that it is at. */
INLINE signed_wide find_leaves(const exact_tables *model, const bench *b, int32_t root)
{
    signed_wide at = (signed_wide){0} + root;
    int32_t index, last = root;
    for (index = larger(root, 0); index <= last; index++) {
        const node_row *node = model->nodes + index;
        const rect_row *rect = model->rects + node->feature;
        wide total = weighted_sums(b, rect);
        signed_wide yes;
        if (node->kind > 1)
            total += weighted_sums(b, rect + 1);
        if (node->kind > 2)
            total += weighted_sums(b, rect + 2);
        yes = __builtin_convertvector((signed_wide)total, real) * b->norms < node->threshold;
        at ^= (at == index) & ((index ^ node->next[0]) ^ (yes & (node->next[0] ^ node->next[1])));
        last = larger(last, larger(node->next[0], node->next[1]));
    }
    return ~at;
}

static void clear_bench(scanner *s, bench *b)
{
    const exact_tables *model = s->model;
    const rule_row *sum = model->rules;
    verdict found = {0, 0, 0, 0, 0, 0};
    total_type totals[SEATS];
    uint32_t alive = (1u << b->count) - 1, waiting;
    int32_t i, seat;
    for (seat = 0; seat < SEATS; seat++)
        totals[seat] = sum->bias;
    for (i = 0; i < sum->count && alive; i++) {
        const signed_wide leaves = find_leaves(model, b, model->terms[sum->first + i]);
        for (waiting = alive; waiting; waiting &= waiting - 1) {
            seat = __builtin_ctz(waiting);
            totals[seat] += model->leaves[leaves[seat]];
            if (HAS_BOUNDS && totals[seat] < model->bounds[sum->lows + i])
                alive ^= 1u << seat;
        }
    }
    for (seat = 0; seat < b->count; seat++)
        if (alive >> seat & 1 && conclude(&found, totals[seat], sum->threshold, ACCEPTED) != REJECTED)
            record(s, b->x[seat], b->y[seat], &found);
    b->count = 0;
}

static void take_seat(scanner *s, bench *b, sample window, int32_t x, int32_t y)
{
    const int32_t seat = b->count++;
    int32_t row, point;
    if (!seat)
        b->norms = (real){0};
    b->norms[seat] = window.norm;
    b->x[seat] = x;
    b->y[seat] = y;
    for (row = 0; row <= WINDOW_HEIGHT * BLOCK_STRIDE; row += BLOCK_STRIDE)
        for (point = row; point <= row + WINDOW_WIDTH; point++)
            memcpy((uint32_t *)(b->sums + point) + seat, window.sums + point, sizeof(uint32_t));
    if (b->count == SEATS)
        clear_bench(s, b);
}
