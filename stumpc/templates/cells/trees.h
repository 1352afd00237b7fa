/* ---- Trees, on a row of neighbouring windows --------------------------------------------- */

/* The next tree to run. */
typedef struct {
    const round_row *round;
    const tap_type *taps;
    const int8_t *bytes;
} cursor;

static inline cursor start_of(const forest_tables *forest, const part_row *sum)
{
    const cursor start = {forest->rounds + sum->first, forest->taps + sum->first_tap, forest->bytes + sum->first_byte};
    return start;
}

#define SIDE_BY_SIDE (VECTOR_BYTES ? 4 : 1) /* cores without vectors seldom have the registers */

HOT size_t child_of(size_t node, const tap_type *taps, const int8_t *thresholds, const uint8_t *cells)
{
    return 2 * node + 1 + (cells[taps[2 * node]] - cells[taps[2 * node + 1]] > thresholds[node]);
}

/* The leaves that one window reaches in the next trees, which have so many bytes a leaf. Each step
 * waits for its loads, so the trees go down side by side. Moves on past them. */
INLINE void walk_trees(cursor *at, const uint8_t *cells, const int32_t trees, const int32_t depth,
                       const size_t leaf_bytes, const int8_t **leaves)
{
    const size_t nodes = ((size_t)1 << depth) - 1, tree_bytes = nodes + (nodes + 1) * leaf_bytes;
    size_t reached[SIDE_BY_SIDE] = {0};
    int32_t level, i;
    UNROLLED for (level = 0; level < depth; level++) {
        UNROLLED for (i = 0; i < trees; i++)
            reached[i] = child_of(reached[i], at->taps + 2 * nodes * i, at->bytes + tree_bytes * i, cells);
    }
    UNROLLED for (i = 0; i < trees; i++)
        leaves[i] = at->bytes + i * tree_bytes + reached[i];
    at->taps += 2 * nodes * trees;
    at->bytes += tree_bytes * trees;
}

/* Adds the leaves of a round's trees, of `count` numbers each, to the totals. */
INLINE void add_leaves(cursor *at, const uint8_t *cells, const int32_t depth, const int32_t count, int32_t *totals)
{
    const int8_t *leaves[SIDE_BY_SIDE];
    int32_t left = at->round->trees, i, k;
    for (; left >= SIDE_BY_SIDE; left -= SIDE_BY_SIDE) {
        walk_trees(at, cells, SIDE_BY_SIDE, depth, (size_t)count, leaves);
        UNROLLED for (i = 0; i < SIDE_BY_SIDE; i++)
            UNROLLED for (k = 0; k < count; k++)
                totals[k] += leaves[i][k << depth];
    }
    for (; SIDE_BY_SIDE > 1 && left; left--) {
        walk_trees(at, cells, 1, depth, (size_t)count, leaves);
        UNROLLED for (k = 0; k < count; k++)
            totals[k] += leaves[0][k << depth];
    }
}

INLINE void add_any_leaves(cursor *at, const uint8_t *cells, const int32_t count, int32_t *totals)
{
    const size_t nodes = ((size_t)1 << at->round->depth) - 1;
    int32_t left, k;
    for (left = at->round->trees; left; left--, at->taps += 2 * nodes, at->bytes += nodes + (nodes + 1) * count) {
        size_t node = 0;
        while (node < nodes)
            node = child_of(node, at->taps, at->bytes, cells);
        for (k = 0; k < count; k++)
            totals[k] += at->bytes[node + k * (nodes + 1)];
    }
}

/* The same, with a loop of its own for each of the model's likely depths. */
INLINE void add_round(cursor *at, const uint8_t *cells, const int32_t count, int32_t *totals)
{
    const int32_t depth = at->round->depth;
    if (DEPTHS >> 3 & 1 && depth == 3)
        add_leaves(at, cells, 3, count, totals);
    else if (DEPTHS >> 4 & 1 && depth == 4)
        add_leaves(at, cells, 4, count, totals);
    else
        add_any_leaves(at, cells, count, totals);
}

/* Moves the four edges of one window's box. */
static void regress(const forest_tables *forest, const part_row *regression, const uint8_t *cells, int32_t *edges)
{
    cursor at = start_of(forest, regression);
    const round_row *end = at.round + regression->count;
    int32_t moves[4] = {0}, k; /* a copy, which no store can change */
    for (; at.round < end; at.round++)
        add_round(&at, cells, 4, moves);
    for (k = 0; k < 4; k++)
        edges[k] += moves[k];
}

static inline int conclude_sum(const part_row *sum, int32_t total, int32_t *score)
{
    *score = total * sum->unit + sum->bias;
    return total >= sum->threshold;
}

/* Runs the rest of a sum on one window. */
static int finish_sum(const forest_tables *forest, const part_row *sum, cursor at, const uint8_t *cells,
                      int32_t total, int32_t *score)
{
    const round_row *end = forest->rounds + sum->first + sum->count;
    for (; at.round < end; at.round++) {
        add_round(&at, cells, 1, &total);
        if (total < at.round->floor)
            return 0;
    }
    return conclude_sum(sum, total, score);
}

#if VECTOR_BYTES
#define ROW_WINDOWS VECTOR_BYTES

/* A bit for each window: the even ones from bit 0 up, and the odd ones from bit 32. */
typedef uint64_t window_set;

static inline int32_t first_window(window_set set) { return 2 * (__builtin_ctzll(set) & 31) + __builtin_ctzll(set) / 32; }

static inline window_set windows_before(int32_t end)
{
    const int32_t count = larger(smaller(end, ROW_WINDOWS), 0);
    return (((window_set)1 << (count + 1) / 2) - 1) | (((window_set)1 << count / 2) - 1) << 32;
}

static inline int has_over_two(window_set set) { return set &= set - 1, (set & (set - 1)) != 0; }

/* Does each window pass a node's test? A tap counts `scale` bytes. */
INLINE byte_vec answers(const cursor *at, const uint8_t *cells, const size_t scale, int32_t node)
{
    const byte_vec value = difference_of_bytes(cells + scale * at->taps[2 * node], cells + scale * at->taps[2 * node + 1]);
    return (byte_vec)(value > byte_of_block(at->bytes + node / 16 * 16, node % 16));
}

/* Every test below the root is made for every window, and the answers choose among the bytes of
 * `ends`, one for each leaf. */
INLINE vec choose_leaves(const cursor *at, const uint8_t *cells, const size_t scale, const int32_t root, const int32_t depth, const int8_t *ends)
{
    const byte_vec none = {0};
    byte_vec values[16];
    int32_t level, i;
    UNROLLED for (i = 0; i < 1 << depth; i++)
        values[i] = none + ends[i];
    UNROLLED for (level = depth - 1; level >= 0; level--) {
        UNROLLED for (i = 0; i < 1 << level; i++)
            values[i] = choose_bytes(answers(at, cells, scale, ((root + 1) << level) - 1 + i), values[2 * i + 1], values[2 * i]);
    }
    return (vec)values[0];
}

static const int8_t LEAF_NUMBERS[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

/* The leaf that each window reaches. With a shuffle, it is cheaper to choose its number and look it up. */
INLINE vec leaf_values(const cursor *at, const uint8_t *cells, const size_t scale, const int32_t root, const int32_t depth, const int8_t *leaves)
{
    if (!PICKS_BYTES)
        return choose_leaves(at, cells, scale, root, depth, leaves);
    return pick_bytes(repeat_block(leaves), choose_leaves(at, cells, scale, root, depth, LEAF_NUMBERS));
}

/* The totals of the even and the odd windows. */
typedef struct {
    vec even, odd;
} lane_totals;

INLINE void add_bytes(lane_totals *totals, vec bytes)
{
    totals->even += shift_signed(bytes << 8, 8);
    totals->odd += shift_signed(bytes, 8);
}

/* Runs a round's trees, whose leaves have `count` numbers. */
INLINE void add_trees(cursor *at, const uint8_t *cells, const size_t scale, const int32_t depth, const int32_t count, lane_totals *totals)
{
    const int32_t leaves = 1 << depth, nodes = leaves - 1;
    int32_t tree, k;
    for (tree = at->round->trees; tree; tree--, at->taps += 2 * nodes, at->bytes += nodes + leaves * count) {
        if (count == 1) {
            add_bytes(totals, leaf_values(at, cells, scale, 0, depth, at->bytes + nodes));
        } else {
            const vec reached = choose_leaves(at, cells, scale, 0, depth, LEAF_NUMBERS);
            UNROLLED for (k = 0; k < count; k++)
                add_bytes(totals + k, pick_bytes(repeat_block(at->bytes + nodes + leaves * k), reached));
        }
    }
}

INLINE void add_vector_round(cursor *at, const uint8_t *cells, const size_t scale, const int32_t count, lane_totals *totals)
{
    const int32_t depth = at->round->depth;
    if (DEPTHS >> 3 & 1 && depth == 3)
        add_trees(at, cells, scale, 3, count, totals);
    else if (DEPTHS >> 4 & 1 && depth == 4)
        add_trees(at, cells, scale, 4, count, totals);
    else if (DEPTHS >> 2 & 1 && depth == 2)
        add_trees(at, cells, scale, 2, count, totals);
    else if (DEPTHS >> 1 & 1)
        add_trees(at, cells, scale, 1, count, totals);
}

INLINE window_set windows_below(const lane_totals *totals, int32_t floor)
{
    const vec bar = each_lane(larger(floor, INT16_MIN));
    return lanes_above(bar, totals->even) | (window_set)lanes_above(bar, totals->odd) << 32;
}

INLINE int32_t total_of(const lane_totals *totals, int32_t x)
{
    int16_t total;
    memcpy(&total, (const char *)totals + x % 2 * VECTOR_BYTES + x / 2 * 2, sizeof total);
    return total;
}

static window_set run_trees(const forest_tables *forest, const part_row *sum, const uint8_t *cells, window_set live,
                            int32_t *scores)
{
    cursor at = start_of(forest, sum);
    const round_row *end = at.round + sum->narrow_rounds, *last = at.round + sum->count;
    lane_totals running = {{0}, {0}}, totals;
    window_set left;
    for (; at.round < end && has_over_two(live); at.round++) {
        add_vector_round(&at, cells, 1, 1, &running);
        live &= ~windows_below(&running, at.round->floor);
    }
    totals = running; /* a copy, so that the running totals stay in registers */
    for (left = live; left; left &= left - 1) {
        const int32_t x = first_window(left);
        const int32_t total = total_of(&totals, x);
        if (!(at.round == last ? conclude_sum(sum, total, scores + x) : finish_sum(forest, sum, at, cells + x, total, scores + x)))
            live ^= left & (0 - left);
    }
    return live;
}
#else
#define ROW_WINDOWS 1

typedef uint32_t window_set;

static inline int32_t first_window(window_set set) { return (int32_t)set - 1; }
static inline window_set windows_before(int32_t end) { return end > 0; }

static window_set run_trees(const forest_tables *forest, const part_row *sum, const uint8_t *cells, window_set live,
                            int32_t *scores)
{
    return live && finish_sum(forest, sum, start_of(forest, sum), cells, 0, scores);
}
#endif

/* Those of the live windows that a part accepts. It sets their scores. */
static window_set run_part(const forest_tables *forest, int32_t index, const uint8_t *cells, window_set live,
                           int32_t *scores)
{
    const part_row *part = forest->parts + index;
    window_set going = live;
    int32_t i;
    if (part->kind == PART_SUM)
        return run_trees(forest, part, cells, live, scores);
    for (i = 0; i < part->count && going; i++) {
        const window_set accepted = run_part(forest, part->first + i, cells, going, scores);
        going = part->kind == PART_ALL ? accepted : going & ~accepted;
    }
    return part->kind == PART_ALL ? going : live & ~going;
}
