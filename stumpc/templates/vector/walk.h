/* ---- A step of deep trees, whose cost follows their depth -------------------------------- */

/* Each node has a list of the vectors in which some lane reaches it, and no others meet it. Where
 * only a few lanes of a vector do, and the features are LBP, those windows go on alone.
 *
 * After the words of a check come the places of its trees. A node is these words, its feature's
 * numbers and two thresholds. A child's place is 0 if there is none. */
enum { NODE_KIND, NODE_MULTIPLIER, NODE_CORNERS, NODE_RISES, NODE_CHILDREN = NODE_RISES + 2, NODE_WORDS = NODE_CHILDREN + 2 };
enum { CHECK_IS_LBP = CHECK_FOLLOWS };

#define WALKED_VECTORS (64 * BAND_ACROSS) /* at a time, whose rows stay in the cache */
#define FEW_LANES (VECTOR_BYTES == 64 ? 2 : 1)
#define GATHERED 128 /* lone windows at a time */
#define GATHERED_STRIDE (GATHERED + 32)
#define MOST_THIN (4 * WALKED_VECTORS)

/* A tree has under 256 nodes, and the smaller subtree is taken first, so few lists wait at once. */
#define WAITING_LISTS 9

typedef struct {
    live_vector *vectors;
    int32_t count;
    uint32_t node;
} node_list;

typedef struct {
    uint32_t offset; /* of its corner, in bytes */
    uint32_t lane;   /* among all those of the penalties */
    uint32_t node;
} lone_window;

typedef struct {
    vec points[16 * GATHERED_STRIDE / LANES];
    const uint8_t *windows;
    const vec *deviations;
    vec *penalties;
    int32_t few_lanes, thin_count;
    uint32_t taken[2][WALKED_VECTORS]; /* the lanes that went below and above at the last node */
    live_vector lists[WAITING_LISTS * WALKED_VECTORS + 1];
    live_vector thin[MOST_THIN + 1];
    uint32_t thin_nodes[MOST_THIN + 1];
    lone_window alone[FEW_LANES * (MOST_THIN + 1)];
    uint32_t moved[GATHERED]; /* the nodes that they come to */
} tree_walk;

#if HAS_LBP
/* Each window's 16 corners at its own node go to a lane of `points`. */
INLINE void gather_points(const size_t scale, tree_walk *w, step_words at, const lone_window *from, int32_t count)
{
    const uint8_t *windows = w->windows;
    uint16_t *to = (uint16_t *)(void *)w->points;
    int x, y;
    for (; count; count--, from++, to++) {
        const uint32_t *corners = at.corners + at.numbers[from->node + NODE_CORNERS];
        const size_t across[4] = {corners[0] * scale, corners[1] * scale, corners[2] * scale, corners[3] * scale};
        const uint8_t *window = windows + from->offset - across[0];
        UNROLLED for (y = 0; y < 4; y++) {
            const uint8_t *row = window + corners[4 + y] * scale;
            __asm__("" : "+r"(row));
            UNROLLED for (x = 0; x < 4; x++)
                memcpy(to + (4 * y + x) * GATHERED_STRIDE, row + across[x], 2);
        }
    }
}

/* The complements of their codes take the place of their first corners. */
INLINE void find_codes(tree_walk *w, int32_t count)
{
    static const uint32_t corners[8] = {0, 1, 2, 3, 0, 4, 8, 12};
    int32_t i, j;
    for (i = 0; i * LANES < count; i++) {
        const lbp_cells cells = cells_at(corners, (const uint8_t *)(w->points + i), 2 * GATHERED_STRIDE);
        vec code = {0};
        UNROLLED for (j = 0; j < 8; j++)
            code = add_where(where_greater(cells.centre, cells.ring[j]), code + code, constant(0x10001));
        w->points[i] = code;
    }
}

INLINE lone_window *move_on(tree_walk *w, step_words at, const lone_window *from, int32_t count, lone_window *kept)
{
    char *penalties = (char *)w->penalties;
    int32_t i;
    for (i = 0; i < count; i++) {
        lone_window window = from[i];
        const uint32_t *node = at.numbers + window.node;
        uint16_t code, penalty;
        memcpy(&code, (const char *)w->points + 2 * i, 2);
        node += node[NODE_WORDS + code / 32] >> code % 32 & 1; /* which picks the side of the words that come in pairs */
        memcpy(&penalty, penalties + 2 * window.lane, 2);
        penalty = (uint16_t)(penalty + node[NODE_RISES]);
        memcpy(penalties + 2 * window.lane, &penalty, 2);
        w->moved[i] = node[NODE_CHILDREN];
    }
    for (i = 0; i < count; i++) {
        *kept = from[i], kept->node = w->moved[i];
        kept += w->moved[i] != 0;
    }
    return kept;
}

/* The windows of the thin vectors take a node each in turn, so that none waits for its own answer. */
INLINE void walk_alone(const size_t scale, tree_walk *w, step_words at)
{
    lone_window *end = w->alone, *kept, *from;
    int32_t i, turn;
    for (i = 0; i < w->thin_count; i++) {
        const uint32_t index = w->thin[i].index;
        uint32_t lanes = w->thin[i].lanes;
        UNROLLED for (turn = 0; turn < FEW_LANES; turn++, lanes &= lanes - 1) {
            const uint32_t lane = (uint32_t)__builtin_ctz(lanes | 1u << 31);
            end->offset = (uint32_t)vector_offset(index) + 2 * lane;
            end->lane = index * LANES + lane;
            end->node = w->thin_nodes[i];
            end += lanes != 0;
        }
    }
    for (w->thin_count = 0; end > w->alone; end = kept) {
        for (from = kept = w->alone; from < end; from += i) {
            i = smaller((int32_t)(end - from), GATHERED);
            gather_points(scale, w, at, from, i);
            find_codes(w, i);
            kept = move_on(w, at, from, i, kept);
        }
    }
}
#endif

/* Finds which lanes of each vector of a list go which way at its node, and charges them. */
INLINE void meet_node(const int kind, const size_t scale, tree_walk *w, step_words at, node_list list)
{
    const uint32_t *node = at.numbers + list.node, *numbers = node + NODE_WORDS, *corners = at.corners + node[NODE_CORNERS];
    const uint32_t *threshold = numbers + count_numbers(kind, numbers);
    const vec multiplier = constant(node[NODE_MULTIPLIER]), *deviations = w->deviations;
    const vec rise_below = constant(node[NODE_RISES]), rise_above = constant(node[NODE_RISES + 1]);
    const uint8_t *windows = w->windows;
    vec *penalties = w->penalties;
    int32_t i;
    for (i = 0; i < list.count; i++) {
        const live_vector here = list.vectors[i];
        const vec value = feature(kind, numbers, corners, windows + vector_offset(here.index), scale, multiplier);
        const vec deviation = deviation_at(deviations, here.index);
        const lane_mask live = mask_of(here.lanes), above = live & on_side(1, kind, value, threshold, deviation);
        const lane_mask below = kind >= LBP ? live ^ above : live & on_side(0, kind, value, threshold + THRESHOLD_WORDS(kind), deviation);
        penalties[here.index] = add_where(above, add_where(below, penalties[here.index], rise_below), rise_above);
        w->taken[1][i] = bits_of(above);
        w->taken[0][i] = kind >= LBP ? here.lanes ^ w->taken[1][i] : bits_of(below);
    }
}

/* Sends these lanes of some vectors to a node, whose list may lie where theirs does. */
INLINE node_list send_to_node(tree_walk *w, const live_vector *from, const uint32_t *lanes, int32_t count, node_list to)
{
    const int32_t few = w->few_lanes;
    int32_t i, thin = w->thin_count;
    for (i = 0; to.node && i < count; i++) {
        const live_vector sent = {from[i].index, lanes[i]};
        const int is_thick = count_lanes(sent.lanes) > few;
        to.vectors[to.count] = sent, to.count += is_thick;
        if (HAS_LBP) {
            w->thin[thin] = sent, w->thin_nodes[thin] = to.node;
            thin += (sent.lanes != 0) - is_thick;
        }
    }
    w->thin_count = thin;
    return to;
}

#define MEET(kind)                                 \
    case kind:                                     \
        if (KINDS_WALKED >> kind & 1)              \
            meet_node(kind, scale, w, at, list);   \
        break;

/* Takes every waiting list to the leaves. Returns early when the thin vectors fill their room. */
INLINE int32_t walk_lists(const size_t scale, tree_walk *w, step_words at, node_list *waiting, int32_t count)
{
    while (count && w->thin_count + 2 * WALKED_VECTORS <= MOST_THIN) {
        const node_list list = waiting[--count];
        const uint32_t *children = at.numbers + list.node + NODE_CHILDREN;
        const int later = children[1] > children[0];
        node_list first = {list.vectors + list.count, 0, children[!later]}, second = {list.vectors, 0, children[later]};
        switch (at.numbers[list.node + NODE_KIND]) {
            MEET(EDGE) MEET(LINE) MEET(CHECKER) MEET(PIECES) MEET(LBP) MEET(LARGE_LBP)
        }
        first = send_to_node(w, list.vectors, w->taken[!later], list.count, first);
        second = send_to_node(w, list.vectors, w->taken[later], list.count, second);
        waiting[count] = second, count += second.count != 0;
        waiting[count] = first, count += first.count != 0;
    }
    return count;
}

INLINE void walk_step(const size_t scale, tree_walk *w, step_words at, live_vector *vectors, int32_t count)
{
    const uint32_t *check = at.numbers;
    node_list waiting[WAITING_LISTS + 1];
    uint32_t tree = 0;
    int32_t i, lists = 0;
    w->few_lanes = check[CHECK_IS_LBP] ? FEW_LANES : 0;
    w->thin_count = 0;
    for (i = 0; i < count; i++)
        w->penalties[vectors[i].index] = opening_penalty(check, w->penalties[vectors[i].index]);
    while (lists || tree < check[CHECK_PARTS]) {
        if (!lists) {
            const node_list root = {w->lists, 0, check[CHECK_WORDS + tree++]};
            for (i = 0; i < count; i++)
                w->taken[0][i] = vectors[i].lanes;
            waiting[0] = send_to_node(w, vectors, w->taken[0], count, root);
            lists = waiting[0].count != 0;
        }
        lists = walk_lists(scale, w, at, waiting, lists);
#if HAS_LBP
        if (w->thin_count + 2 * WALKED_VECTORS > MOST_THIN || (!lists && tree == check[CHECK_PARTS]))
            walk_alone(scale, w, at);
#endif
    }
    for (i = 0; i < count; i++)
        vectors[i].lanes &= passing_lanes(check, w->penalties[vectors[i].index]);
}

static __attribute__((noinline)) void walk_band(band *b, step_words at, tree_walk *w)
{
    int32_t first;
    w->windows = (const uint8_t *)b->strip, w->deviations = b->deviations, w->penalties = b->penalties;
    for (first = 0; first < b->count; first += WALKED_VECTORS)
        walk_step(1, w, at, b->going + first, smaller(b->count - first, WALKED_VECTORS));
    sort_band(b);
}

static __attribute__((noinline)) void walk_batch(vector_group *v, step_words at, tree_walk *w)
{
    live_vector only = {0, v->alive[0]};
    w->windows = v->windows[0], w->deviations = v->deviation, w->penalties = v->penalty;
    walk_step(VECTOR_BYTES / 8, w, at, &only, 1);
    v->alive[0] = only.lanes;
}
