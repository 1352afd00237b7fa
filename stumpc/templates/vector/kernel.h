/* ---- One step of the filter, on a few vectors of windows --------------------------------- */

/* A window collects a penalty for each test that surely went against it, and fails a check when
 * the penalty passes a limit. The numbers of a step are one or more checks, of which one must pass:
 *
 *   check   runs, mask for the penalty so far, penalty to add, limit, whether another follows
 *   run     kind of feature and role, nodes, multiplier
 *   node    its feature's numbers; then a tail, as its role has it
 */
enum { CHECK_PARTS, CHECK_KEPT, CHECK_START, CHECK_LIMIT, CHECK_FOLLOWS, CHECK_WORDS };

enum {
    STUMP, /* threshold, penalty if above */
    TWIG,  /* the same, and the slot of the lanes that got here */
    FORK,  /* two thresholds, penalties for surely below and above, slot to read, two slots to write */
    ROLES
};

/* Several vectors share the work of reading the numbers. */
#define GROUP 4

typedef struct {
    vec deviation[GROUP], penalty[GROUP];
    const uint8_t *windows[GROUP]; /* what their corners count from */
    uint32_t alive[GROUP];
} vector_group;

/* For each open branch of a tree, the lanes that surely took it. Slot 1 holds every lane. */
typedef lane_mask slot[GROUP];

INLINE vec opening_penalty(const uint32_t *check, vec so_far)
{
    return (so_far & constant(check[CHECK_KEPT])) + constant(check[CHECK_START]);
}

INLINE uint32_t passing_lanes(const uint32_t *check, vec penalty)
{
    return ~bits_of(where_greater(penalty, constant(check[CHECK_LIMIT])));
}

INLINE void add_stump_penalty(vector_group *v, int g, const int kind, vec value, const uint32_t *tail)
{
    lane_mask above;
#if VECTOR_BYTES == 32 /* loads are scarcer than shuffles here, so one brings both numbers */
    if (kind < PIECES) {
        vec both[2];
        constant_pair(tail, both);
        v->penalty[g] += greater(value, high_product(both[0], v->deviation[g])) & both[1];
        return;
    }
#endif
    above = on_side(1, kind, value, tail, v->deviation[g]);
    v->penalty[g] = add_where(above, v->penalty[g], constant(tail[THRESHOLD_WORDS(kind)]));
}

INLINE void add_twig_penalty(vector_group *v, int g, const int kind, vec value, const uint32_t *tail, lane_mask here)
{
    const lane_mask above = here & on_side(1, kind, value, tail, v->deviation[g]);
    v->penalty[g] = add_where(above, v->penalty[g], constant(tail[THRESHOLD_WORDS(kind)]));
}

INLINE void add_fork_penalty(vector_group *v, int g, const int kind, vec value, const uint32_t *tail, lane_mask here,
                             lane_mask *to_below, lane_mask *to_above)
{
    const uint32_t *rises = tail + 2 * THRESHOLD_WORDS(kind);
    const lane_mask above = here & on_side(1, kind, value, tail, v->deviation[g]);
    const lane_mask below = here & on_side(0, kind, value, tail + THRESHOLD_WORDS(kind), v->deviation[g]);
    v->penalty[g] = add_where(above, add_where(below, v->penalty[g], constant(rises[0])), constant(rises[1]));
    *to_below = below;
    *to_above = above;
}

/* The loop over the pieces goes outside that over the vectors, which share its overhead. */
INLINE void add_pieces(const int width, const uint32_t *numbers, const uint32_t *corners, const vector_group *v,
                       const size_t scale, vec *values)
{
    uint32_t i;
    int g;
    UNROLLED for (g = 0; g < width; g++)
        values[g] = constant(numbers[1]);
    for (i = 0; i < numbers[0]; i++, corners += 4) {
        UNROLLED for (g = 0; g < width; g++) {
            const uint8_t *window = v->windows[g];
            values[g] += weighed_piece(PIECE(0), numbers[2 + i]);
        }
    }
}

typedef struct {
    const uint32_t *numbers, *corners;
} step_words;

INLINE step_words run_nodes(const int kind, const int role, const int width, const size_t scale, step_words at,
                            vector_group *v, slot *slots)
{
    const vec multiplier = constant(at.numbers[2]);
    uint32_t count = at.numbers[1];
    int g;
    for (at.numbers += 3; count; count--) {
        const uint32_t *tail = at.numbers + count_numbers(kind, at.numbers);
        const uint32_t *slot_of = tail + (THRESHOLD_WORDS(kind) + 1) * (role == FORK ? 2 : 1);
        vec values[GROUP];
        if (kind == PIECES)
            add_pieces(width, at.numbers, at.corners, v, scale, values);
        UNROLLED for (g = 0; g < width; g++) {
            const vec value =
                kind == PIECES ? values[g] : feature(kind, at.numbers, at.corners, v->windows[g], scale, multiplier);
            if (role == STUMP)
                add_stump_penalty(v, g, kind, value, tail);
            else if (role == TWIG)
                add_twig_penalty(v, g, kind, value, tail, slots[slot_of[0]][g]);
            else
                add_fork_penalty(v, g, kind, value, tail, slots[slot_of[0]][g], &slots[slot_of[1]][g], &slots[slot_of[2]][g]);
        }
        at.corners += count_corners(kind, at.numbers);
        at.numbers = slot_of + (role == STUMP ? 0 : role == TWIG ? 1 : 3);
    }
    return at;
}

#define RUN(kind, role)                                                       \
    case kind * ROLES + role:                                                 \
        if (KINDS_OF_RUN >> (kind * ROLES + role) & 1)                        \
            at = run_nodes(kind, role, width, scale, at, v, slots);           \
        break;
#define RUNS(kind) RUN(kind, STUMP) RUN(kind, TWIG) RUN(kind, FORK)

INLINE void run_step(const int width, const size_t scale, step_words at, vector_group *v, slot *slots)
{
    const uint32_t *check;
    uint32_t passed[GROUP] = {0}, runs;
    int g;
    do {
        check = at.numbers;
        UNROLLED for (g = 0; g < width; g++)
            v->penalty[g] = opening_penalty(check, v->penalty[g]);
        for (runs = check[CHECK_PARTS], at.numbers += CHECK_WORDS; runs; runs--) {
            switch (*at.numbers) {
                RUNS(EDGE) RUNS(LINE) RUNS(CHECKER) RUNS(PIECES) RUNS(LBP) RUNS(LARGE_LBP)
            }
        }
        UNROLLED for (g = 0; g < width; g++)
            passed[g] |= passing_lanes(check, v->penalty[g]);
    } while (check[CHECK_FOLLOWS]);
    UNROLLED for (g = 0; g < width; g++)
        v->alive[g] &= passed[g];
}
