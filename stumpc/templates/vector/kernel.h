/* ---- One step of the filter, on a few vectors of windows --------------------------------- */

/* A window collects a penalty for each test that surely went against it, and fails a check when
 * the penalty passes a limit. The code of a step is one or more checks, of which one must pass:
 *
 *   check   runs, mask for the penalty so far, penalty to add, limit, whether another follows
 *   run     shape and role, nodes, multiplier
 *   node    corners, as its shape has them; then thresholds and penalties, as its role has them
 */
enum {
    EDGE,      /* a - b + c - d + 2 (e - f) */
    LINE,      /* a - b + c - d + multiplier (e - f + g - h) */
    CHECKER,   /* a + b + c + d - 2 (e + f + g + h) + 4 i */
    PIECES,    /* count, offset, and for each rectangle four corners and a weight in 65536ths */
    LBP,       /* 16 corners and a set of 256 bits */
    LARGE_LBP  /* count, four corners for that many pieces of each cell, and the set */
};

enum {
    STUMP, /* threshold, penalty if above */
    TWIG,  /* threshold, penalty if above, penalty either way, slot of the lanes that got here */
    FORK,  /* two thresholds, slot to read, then a penalty and a slot for surely below and above */
    ROLES
};

/* Several vectors share the work of reading the code. */
#define GROUP 4

typedef struct {
    vec deviation, penalty;
    const uint8_t *corners;
    int32_t place; /* of lane 0 in the plain plane */
    uint32_t alive;
} strand;

/* For each open branch of a tree, the lanes that surely took it. Slot 0 holds every lane. */
typedef vec slot[GROUP];

#define CORNER(i) load(corners + (size_t)code[i] * scale)
#define PIECE(i) (CORNER(i) - CORNER(i + 1) + CORNER(i + 2) - CORNER(i + 3))

/* The masks say which cells are darker than the centre, clockwise from the top left. They make
 * the complement of the code. The set has a bit for each complement below 128, and then says how
 * those from 128 up differ. */
INLINE vec lbp_member(const vec *darker, const uint32_t *set)
{
    static const uint8_t powers[16] = {1, 2, 4, 8, 16, 32, 64, 128};
    /* An average with a mask shifts it in at the top. */
    const vec none = {0}, low = average(average(average(none, darker[7]), darker[6]), darker[5]);
    const vec byte = average(average(average(average(none, darker[4]), darker[3]), darker[2]), darker[1]) >> 12;
    const vec bit = pick_bytes(repeat_block(powers), low >> 13 | 0x8000);
    const vec lower = pick_bytes(repeat_block(set), byte), upper = pick_bytes(repeat_block(set + 4), byte);
    return (vec)(((lower ^ (upper & darker[0])) & bit) == bit);
}

INLINE vec lbp(const uint32_t *code, const uint8_t *corners, const size_t scale)
{
    static const int ring_x[8] = {0, 1, 2, 2, 2, 1, 0, 0}, ring_y[8] = {0, 0, 0, 1, 2, 2, 2, 1};
    vec across[4][3], cells[3][3], darker[8];
    int x, y;
    UNROLLED for (y = 0; y < 4; y++) {
        vec row[4];
        UNROLLED for (x = 0; x < 4; x++) /* One corner of each cell makes its sum signed. */
            row[x] = x & y & 1 ? CORNER(4 * y + x) ^ 0x8000 : CORNER(4 * y + x);
        UNROLLED for (x = 0; x < 3; x++) {
            across[y][x] = row[x + 1] - row[x];
            if (y)
                cells[y - 1][x] = across[y][x] - across[y - 1][x];
        }
    }
    UNROLLED for (x = 0; x < 8; x++)
        darker[x] = greater(cells[1][1], cells[ring_y[x]][ring_x[x]]);
    return lbp_member(darker, code + 16);
}

/* The centre comes first, then the ring. */
static __attribute__((unused)) vec large_lbp(const uint32_t *code, const uint8_t *corners, size_t scale)
{
    const uint32_t count = *code++;
    wide even[9] = {{0}}, odd[9] = {{0}};
    vec darker[8];
    uint32_t cell, piece;
    for (cell = 0; cell < 9; cell++) {
        for (piece = 0; piece < count; piece++, code += 4) {
            even[cell] += even_lanes(PIECE(0));
            odd[cell] += odd_lanes(PIECE(0));
        }
        if (cell)
            darker[cell - 1] = (vec)((wide)(even[0] > even[cell]) >> 16 | (wide)(odd[0] > odd[cell]) << 16);
    }
    return lbp_member(darker, code);
}

/* A Haar feature's value, or the mask of the lanes whose LBP code is in the set. */
INLINE vec feature(const int shape, const uint32_t *code, const uint8_t *corners, const size_t scale,
                   vec multiplier)
{
    vec inner;
    switch (shape) {
    case EDGE:
        inner = CORNER(4) - CORNER(5);
        return PIECE(0) + inner + inner;
    case LINE:
        return PIECE(0) + multiplier * PIECE(4);
    case CHECKER:
        inner = CORNER(8) + CORNER(8) - CORNER(4) - CORNER(5) - CORNER(6) - CORNER(7);
        return CORNER(0) + CORNER(1) + CORNER(2) + CORNER(3) + inner + inner;
    case LBP:
        return lbp(code, corners, scale);
    default:
        return large_lbp(code, corners, scale);
    }
}

INLINE void add_pieces(const int width, const uint32_t *code, const uint8_t *const *every_corner,
                       const size_t scale, vec *values)
{
    uint32_t count = code[0];
    int g;
    UNROLLED for (g = 0; g < width; g++)
        values[g] = constant(code[1]);
    for (code += 2; count; count--, code += 5) {
        UNROLLED for (g = 0; g < width; g++) {
            const uint8_t *corners = every_corner[g];
            values[g] += high_product(PIECE(0) ^ 0x8000, constant(code[4]));
        }
    }
}

INLINE uint32_t feature_words(const int shape, const uint32_t *code)
{
    const uint32_t words[] = {6, 8, 9, 2 + 5 * code[0], 16 + 8, 1 + 36 * code[0] + 8};
    return words[shape];
}

/* A threshold is a factor on the deviation and, for pieces, an allowance for their rounding. */
#define THRESHOLD_WORDS(shape) (shape >= LBP ? 0 : shape == PIECES ? 2 : 1)

INLINE vec is_above(const int shape, vec value, const uint32_t *threshold, vec deviation)
{
    const vec bar = high_product(constant(threshold[0]), deviation);
    return shape >= LBP ? value : greater(value, shape == PIECES ? bar + constant(threshold[1]) : bar);
}

INLINE const uint32_t *run_nodes(const int shape, const int role, const int width, const size_t scale,
                                 const uint32_t *code, const uint8_t *const *corners,
                                 const vec *deviation, vec *penalty, slot *slots)
{
    const vec multiplier = constant(code[2]);
    uint32_t count = code[1];
    int g;
    for (code += 3; count; count--) {
        const uint32_t *threshold = code + feature_words(shape, code);
        const uint32_t *tail = threshold + THRESHOLD_WORDS(shape) * (role == FORK ? 2 : 1);
        vec totals[GROUP];
        if (shape == PIECES)
            add_pieces(width, code, corners, scale, totals);
        UNROLLED for (g = 0; g < width; g++) {
            const vec here = role == STUMP ? multiplier : slots[tail[role == TWIG ? 2 : 0]][g];
            vec value = {0}, above;
            if (shape == PIECES)
                value = totals[g];
            else if (shape < LBP || role == STUMP || lane_bits(here)) /* deep trees are mostly unvisited */
                value = feature(shape, code, corners[g], scale, multiplier);
            above = is_above(shape, value, threshold, deviation[g]);
            if (role == STUMP) {
                penalty[g] += above & constant(tail[0]);
            } else if (role == TWIG) {
                penalty[g] += here & ((above & constant(tail[0])) + constant(tail[1]));
            } else {
                const vec below = ~is_above(shape, value, threshold + THRESHOLD_WORDS(shape), deviation[g]);
                penalty[g] += here & ((below & constant(tail[1])) + (above & constant(tail[3])));
                slots[tail[2]][g] = here & below;
                slots[tail[4]][g] = here & above;
            }
        }
        code = tail + (role == STUMP ? 1 : role == TWIG ? 3 : 5);
    }
    return code;
}

INLINE void run_step(const int width, const size_t scale, const uint32_t *code,
                     strand *const *strands, slot *slots)
{
    const uint8_t *corners[GROUP];
    const uint32_t *check;
    vec deviation[GROUP], penalty[GROUP];
    uint32_t failed[GROUP], runs;
    int g;
    UNROLLED for (g = 0; g < width; g++) {
        corners[g] = strands[g]->corners;
        deviation[g] = strands[g]->deviation;
        penalty[g] = strands[g]->penalty;
        failed[g] = 0xffffffff;
    }
    do {
        check = code;
        UNROLLED for (g = 0; g < width; g++)
            penalty[g] = (penalty[g] & constant(check[1])) + constant(check[2]);
        for (runs = check[0], code += 5; runs; runs--) {
#define RUN(shape, role)                                                                           \
    case shape * ROLES + role:                                                                     \
        if (KINDS_OF_RUN >> (shape * ROLES + role) & 1)                                            \
            code = run_nodes(shape, role, width, scale, code, corners, deviation, penalty, slots); \
        break;
#define RUNS(shape) RUN(shape, STUMP) RUN(shape, TWIG) RUN(shape, FORK)
            switch (*code) {
                RUNS(EDGE) RUNS(LINE) RUNS(CHECKER) RUNS(PIECES) RUNS(LBP) RUNS(LARGE_LBP)
            }
        }
        UNROLLED for (g = 0; g < width; g++)
            failed[g] &= lane_bits(greater(penalty[g], constant(check[3])));
    } while (check[4]);
    UNROLLED for (g = 0; g < width; g++) {
        strands[g]->penalty = penalty[g];
        strands[g]->alive &= ~failed[g];
    }
}

#undef RUNS
#undef RUN
#undef PIECE
#undef CORNER
