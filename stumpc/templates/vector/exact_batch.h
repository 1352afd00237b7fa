/* ---- The exact check of a rule, on several windows at once ------------------------------- */

/* Most windows that pass the filter are hits, which take every test. Here they take them together,
 * a wide lane each, in the same arithmetic as one alone. A set of windows has a bit for each. */
#define BATCH_WINDOWS (LANES / 2)
#define WINDOW_POINTS ((WINDOW_HEIGHT + 1) * BLOCK_STRIDE)
#define MOST_BATCHED_VIEWS 32

/* Doubles are twice as wide again, so they come in pairs: for the even wide lanes, and the odd. */
typedef double doubles __attribute__((vector_size(VECTOR_BYTES)));
typedef uint64_t double_bits __attribute__((vector_size(VECTOR_BYTES)));

typedef struct {
    level at;
    int32_t level_index, x, y;
} window_place;

typedef struct {
    wide sums[(1 + HAS_TILTED) * WINDOW_POINTS]; /* laid out as a block, whose tables they use */
    real norms;
    window_place places[BATCH_WINDOWS];
    verdict found[BATCH_WINDOWS];
    int32_t count;
    uint32_t early; /* the windows that the last sum accepted at a ceiling */
#if HAS_NOISY_OR
    uint32_t alone[HAS_TILTED * BLOCK_PLANE + WINDOW_POINTS];
#endif
} exact_batch;

INLINE const wide *corner_of(const exact_batch *b, const rect_row *rect)
{
    return b->sums + rect->origin - (HAS_TILTED && rect->origin >= BLOCK_PLANE ? BLOCK_PLANE - WINDOW_POINTS : 0);
}

INLINE signed_wide rect_sums(const wide *top, const rect_row *rect)
{
    return (signed_wide)(top[0] - top[rect->across] - top[rect->down] + top[rect->down + rect->across]);
}

INLINE signed_wide haar_answers(const exact_batch *b, const rect_row *rect, int count, float threshold)
{
#if WHOLE_WEIGHTS
    wide total = (wide)rect_sums(corner_of(b, rect), rect) * (uint32_t)rect->weight;
    if (count > 1)
        total += (wide)rect_sums(corner_of(b, rect + 1), rect + 1) * (uint32_t)rect[1].weight;
    if (count > 2)
        total += (wide)rect_sums(corner_of(b, rect + 2), rect + 2) * (uint32_t)rect[2].weight;
    return __builtin_convertvector((signed_wide)total, real) * b->norms < threshold;
#else
    real total = {0};
    for (; count; count--, rect++) {
        const volatile real term = __builtin_convertvector(rect_sums(corner_of(b, rect), rect), real) * rect->weight;
        total += term; /* never fused with the product */
    }
    return total * b->norms < threshold;
#endif
}

#if HAS_LBP
INLINE signed_wide lbp_answers(const exact_batch *b, const rect_row *cell, const uint32_t *members)
{
    const wide *top = corner_of(b, cell);
    const signed_wide centre = rect_sums(top + cell->down + cell->across, cell);
    wide bright[8], words[8];
    int i, j;
    UNROLLED for (i = 0; i < 8; i++) {
        bright[i] = (wide)(rect_sums(top + RING_Y[i] * cell->down + RING_X[i] * cell->across, cell) >= centre);
        words[i] = (wide)constant(members[i]);
    }
    /* Each bit of the code, from the highest, keeps one half of the set. */
    UNROLLED for (i = 0; i < 3; i++)
        UNROLLED for (j = 0; j < 4 >> i; j++)
            words[j] ^= bright[i] & (words[j] ^ words[j + (4 >> i)]);
    UNROLLED for (i = 3; i < 8; i++)
        words[0] ^= bright[i] & (words[0] ^ words[0] >> (128 >> i));
    return (signed_wide)(words[0] << 31) >> 31;
}
#endif

INLINE signed_wide answers(const exact_tables *model, const exact_batch *b, const node_row *node)
{
#if HAS_LBP
    if (!NORMALISED || node->kind == TEST_SET)
        return lbp_answers(b, model->rects + model->sets[node->feature], model->sets + node->feature + 2);
#endif
    return haar_answers(b, model->rects + node->feature, node->kind, node->threshold);
}

INLINE double_bits each_double(double value) { return (double_bits)(value - (doubles){0}); }

/* Flips these bits of the doubles whose wide lanes are set. */
INLINE void flip_where(signed_wide mask, double_bits bits, double_bits *pair)
{
    const double_bits both = (double_bits)mask;
    pair[0] ^= bits & (both << 32 | (both & 0xffffffff));
    pair[1] ^= bits & (both >> 32 | (both & 0xffffffff00000000));
}

INLINE double leaf_value(const exact_tables *model, const rule_row *sum, int32_t child)
{
    return HAS_SUM32 && sum->kind == RULE_SUM32 ? (float)model->leaves[~child] : model->leaves[~child];
}

/* The windows meet the nodes in order, parents first, and each moves on from the one that it is at. */
INLINE void find_leaves(const exact_tables *model, const rule_row *sum, const exact_batch *b, int32_t root, double_bits *values)
{
    const node_row *node = model->nodes + larger(root, 0);
    signed_wide at = (signed_wide){0} + root;
    int32_t index, last = root, side;
    if (root < 0 || (node->next[0] < 0 && node->next[1] < 0)) {
        values[0] = values[1] = each_double(leaf_value(model, sum, root < 0 ? root : node->next[0]));
        if (root >= 0)
            flip_where(answers(model, b, node), values[0] ^ each_double(leaf_value(model, sum, node->next[1])), values);
        return;
    }
    values[0] = values[1] = each_double(0);
    for (index = root; index <= last; index++, node++) {
        const signed_wide here = at == index;
        signed_wide yes;
        if (index > root + 6 && !lane_bits((vec)here))
            continue;
        yes = answers(model, b, node);
        at ^= here & ((index ^ node->next[0]) ^ (yes & (node->next[0] ^ node->next[1])));
        last = larger(last, larger(node->next[0], node->next[1]));
        UNROLLED for (side = 0; side < 2; side++)
            if (node->next[side] < 0)
                flip_where(here & (side ? yes : ~yes), each_double(leaf_value(model, sum, node->next[side])), values);
    }
}

INLINE doubles rounded_to_float(doubles v)
{
    typedef float floats __attribute__((vector_size(VECTOR_BYTES / 2)));
#ifdef __clang__ /* by way of memory, Node 20's optimiser gets it wrong */
    const floats rounded = __builtin_convertvector(v, floats);
#else /* GCC would cancel the two conversions */
    const volatile floats rounded = __builtin_convertvector(v, floats);
#endif
    return __builtin_convertvector(rounded, doubles);
}

/* Gives a verdict to each going window that crosses a bound, or to all of them after the last term.
 * Their totals become NaN, which crosses nothing. Returns those that go on. */
static uint32_t retire(exact_batch *b, doubles *totals, uint32_t going, double low, double high, uint32_t *accepted)
{
    uint32_t waiting;
    for (waiting = going; waiting; waiting &= waiting - 1) {
        const int i = __builtin_ctz(waiting);
        const double total = totals[i % 2][i / 2];
        if (total < low || total >= high) {
            b->found[i].total = total, b->found[i].bar = total < low ? low : high;
            *accepted |= (uint32_t)!(total < low) << i;
            totals[i % 2][i / 2] = __builtin_nan("");
            going ^= 1u << i;
        }
    }
    return going;
}

static uint32_t check_sum(const exact_tables *model, const rule_row *sum, exact_batch *b, uint32_t going)
{
    doubles held[2], even, odd;
    uint32_t accepted = 0;
    int32_t i;
    for (i = 0; i < BATCH_WINDOWS; i++)
        held[i % 2][i / 2] = going >> i & 1 ? sum->bias : __builtin_nan("");
    even = held[0], odd = held[1];
    for (i = 0; i < sum->count && going; i++) {
        double_bits values[2];
        find_leaves(model, sum, b, model->terms[sum->first + i], values);
        even += (doubles)values[0], odd += (doubles)values[1];
        if (HAS_SUM32 && sum->kind == RULE_SUM32)
            even = rounded_to_float(even), odd = rounded_to_float(odd);
        if (HAS_BOUNDS && (sum->lows >= 0 || sum->highs >= 0)) {
            const double low = sum->lows < 0 ? MINUS_INFINITY : model->bounds[sum->lows + i];
            const double high = sum->highs < 0 ? INFINITY : model->bounds[sum->highs + i];
            if (lane_bits((vec)((even < low) | (odd < low) | (even >= high) | (odd >= high)))) {
                held[0] = even, held[1] = odd;
                going = retire(b, held, going, low, high, &accepted);
                even = held[0], odd = held[1];
            }
        }
    }
    b->early = accepted;
    held[0] = even, held[1] = odd;
    retire(b, held, going, sum->threshold, sum->threshold, &accepted);
    return accepted;
}

/* Copies a window's planes into a lane of the batch or, with `is_back`, out of it. */
INLINE void copy_points(exact_batch *b, int32_t lane, uint32_t *window, const int is_back)
{
    int32_t plane, row, x;
    for (plane = 0; plane <= HAS_TILTED; plane++) {
        for (row = 0; row < WINDOW_POINTS; row += BLOCK_STRIDE) {
            uint32_t *own = window + plane * BLOCK_PLANE + row;
            char *shared = (char *)(b->sums + plane * WINDOW_POINTS + row) + 4 * lane;
            UNROLLED for (x = 0; x <= WINDOW_WIDTH; x++, shared += sizeof(wide))
                memcpy(is_back ? (char *)(own + x) : shared, is_back ? shared : (char *)(own + x), 4);
        }
    }
}

#if HAS_NOISY_OR
/* The views are added up together. Each window then runs the rule on sums of no terms in their place. */
static uint32_t check_noisy_or(const exact_tables *model, const rule_row *rule, exact_batch *b, uint32_t asked)
{
    const int32_t views = rule->count <= MOST_BATCHED_VIEWS ? rule->count : 0;
    double scores[MOST_BATCHED_VIEWS][BATCH_WINDOWS];
    rule_row rows[MOST_BATCHED_VIEWS], own = *rule;
    exact_tables known = *model;
    uint32_t accepted = 0;
    int32_t view, i;
    for (view = 0; view < views; view++) {
        check_sum(model, model->rules + rule->first + view, b, asked);
        for (i = 0; i < BATCH_WINDOWS; i++)
            scores[view][i] = b->found[i].total - b->found[i].bar;
    }
    memset(rows, 0, sizeof rows);
    if (views)
        known.rules = rows, own.first = 0;
    for (; asked; asked &= asked - 1) {
        const int lane = __builtin_ctz(asked);
        const sample window = {b->alone, b->norms[lane]};
        for (view = 0; view < views; view++)
            rows[view].bias = scores[view][lane];
        if (!views || rule->lows >= 0) /* a gate reads the pixels */
            copy_points(b, lane, b->alone, 1);
        accepted |= (uint32_t)(run_rule(&known, &own, window, TO_SCORE, b->found + lane) != REJECTED) << lane;
    }
    return accepted;
}
#endif

/* As `run_rule` does to score. Returns those of the asked windows that it accepts. */
static uint32_t check_rule(const exact_tables *model, const rule_row *rule, exact_batch *b, uint32_t asked)
{
    const rule_row *parts = model->rules + (rule->kind == RULE_SUM || rule->kind == RULE_SUM32 ? 0 : rule->first);
    uint32_t going = asked, tried;
    int32_t i;
    switch (rule->kind) {
    case RULE_ALL:
    case RULE_ANY:
        for (i = 0; i < rule->count && going; i++) {
            tried = going;
            going &= check_rule(model, parts + i, b, going) ^ (rule->kind == RULE_ALL ? 0 : going);
            for (; tried; tried &= tried - 1)
                b->found[__builtin_ctz(tried)].stage = i;
        }
        return rule->kind == RULE_ALL ? going : asked ^ going;
#if HAS_NOISY_OR
    case RULE_NOISY_OR:
        return check_noisy_or(model, rule, b, asked);
#endif
#if HAS_TREE
    case RULE_TREE:
        return check_sum(model, parts, b, asked);
#endif
#if HAS_PREFILTER
    case RULE_PREFILTER:
        going = check_sum(model, parts, b, asked);
        tried = b->early;
        return tried | check_rule(model, parts + 1, b, going);
#endif
    default:
        return check_sum(model, rule, b, asked);
    }
}

static void empty_exact_batch(scanner *s, exact_batch *b)
{
    const level at = s->at;
    const int32_t level_index = s->level_index;
    uint32_t accepted;
    memset(b->found, 0, sizeof b->found);
    for (accepted = check_rule(s->model, s->model->rules, b, (1u << b->count) - 1); accepted; accepted &= accepted - 1) {
        const window_place *place = b->places + __builtin_ctz(accepted);
        s->at = place->at, s->level_index = place->level_index;
        record(s, place->x, place->y, b->found + __builtin_ctz(accepted));
    }
    s->at = at, s->level_index = level_index;
    b->count = 0;
}

static void add_to_exact_batch(scanner *s, exact_batch *b, sample window, int32_t x, int32_t y)
{
    const window_place place = {s->at, s->level_index, x, y};
    const int32_t lane = b->count++;
    b->places[lane] = place;
    if (!lane)
        b->norms = (real){0};
    b->norms[lane] = window.norm;
    copy_points(b, lane, s->exact->sums + (window.sums - s->exact->sums), 0);
    if (b->count == BATCH_WINDOWS)
        empty_exact_batch(s, b);
}
