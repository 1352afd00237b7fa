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

/* The leaf that one window reaches, in a tree of so many bytes a leaf. Moves on to the next tree. */
INLINE const int8_t *walk_tree(cursor *at, const uint8_t *cells, const int32_t depth, const size_t leaf_bytes)
{
    const size_t nodes = ((size_t)1 << depth) - 1;
    const int8_t *bytes = at->bytes;
    size_t node = 0;
    int32_t i;
    for (i = 0; i < depth; i++)
        node = 2 * node + 1 + (cells[at->taps[2 * node]] - cells[at->taps[2 * node + 1]] > bytes[node]);
    at->taps += 2 * nodes;
    at->bytes += nodes + (nodes + 1) * leaf_bytes;
    return bytes + nodes + (node - nodes) * leaf_bytes;
}

/* Runs the rest of a sum on one window. */
static int finish_sum(const forest_tables *forest, const part_row *sum, cursor at, const uint8_t *cells,
                      int32_t total, int32_t *score)
{
    const round_row *end = forest->rounds + sum->first + sum->count;
    int32_t i;
    for (; at.round < end; at.round++) {
        const int32_t depth = at.round->depth;
        for (i = at.round->trees; i; i--)
            total += depth == COMMON_DEPTH ? *walk_tree(&at, cells, COMMON_DEPTH, 1) : *walk_tree(&at, cells, depth, 1);
        if (total < at.round->floor)
            return 0;
    }
    *score = total * sum->unit + sum->bias;
    return total >= sum->threshold;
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

/* Every test is made for every window, and the answers choose among the leaves. */
INLINE void add_trees(cursor *at, const uint8_t *cells, const int32_t depth, vec *even, vec *odd)
{
    const int32_t nodes = (1 << depth) - 1;
    int32_t tree, i;
    for (tree = at->round->trees; tree; tree--, at->taps += 2 * nodes, at->bytes += 2 * nodes + 1) {
        byte_vec values[16];
        UNROLLED for (i = nodes - 1; i >= 0; i--) {
            const byte_vec none = {0}, value = difference_of_bytes(cells + at->taps[2 * i], cells + at->taps[2 * i + 1]);
            const byte_vec below = 2 * i + 1 < nodes ? values[2 * i + 1] : none + at->bytes[2 * i + 1];
            const byte_vec above = 2 * i + 1 < nodes ? values[2 * i + 2] : none + at->bytes[2 * i + 2];
            values[i] = choose_bytes((byte_vec)(value > at->bytes[i]), above, below);
        }
        *even += shift_signed((vec)values[0] << 8, 8);
        *odd += shift_signed((vec)values[0], 8);
    }
}

static window_set run_trees(const forest_tables *forest, const part_row *sum, const uint8_t *cells, window_set live,
                            int32_t *scores)
{
    cursor at = start_of(forest, sum);
    const round_row *end = at.round + sum->narrow_rounds;
    vec even = {0}, odd = {0};
    int16_t totals[2][LANES];
    window_set left;
    for (; at.round < end && (live & (live - 1)); at.round++) {
        const vec bar = each_lane(larger(at.round->floor, INT16_MIN));
        switch (at.round->depth) {
        case 1: add_trees(&at, cells, 1, &even, &odd); break;
        case 2: add_trees(&at, cells, 2, &even, &odd); break;
        case 3: add_trees(&at, cells, 3, &even, &odd); break;
        default: add_trees(&at, cells, 4, &even, &odd);
        }
        live &= ~(lane_bits(greater(bar, even)) | (window_set)lane_bits(greater(bar, odd)) << 32);
    }
    store(totals[0], even);
    store(totals[1], odd);
    for (left = live; left; left &= left - 1) {
        const int32_t x = first_window(left);
        if (!finish_sum(forest, sum, at, cells + x, totals[x % 2][x / 2], scores + x))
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
