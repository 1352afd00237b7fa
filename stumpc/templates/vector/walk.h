/* ---- A step of deep trees, whose cost follows their depth -------------------------------- */

/* Each node has a list of the vectors in which some lane reaches it, and no others meet it.
 * After the words of a check come the places of its trees. A node is these words, its feature's
 * numbers and two thresholds. A child's place is 0 if there is none. */
enum { NODE_KIND, NODE_MULTIPLIER, NODE_CORNERS, NODE_RISES, NODE_CHILDREN = NODE_RISES + 2, NODE_WORDS = NODE_CHILDREN + 2 };

/* A tree has under 256 nodes, and the smaller subtree is taken first, so few lists wait at once. */
#define WAITING_LISTS 9

typedef struct {
    const uint8_t *windows;
    const vec *deviations;
    vec *penalties;
    live_vector *lists; /* room for WAITING_LISTS as long as the first */
} walk;

typedef struct {
    live_vector *vectors;
    int32_t count;
    uint32_t node;
} node_list;

/* Parts a list between the children of its node. One of the two may take its place. */
INLINE void part_list(const int kind, const size_t scale, const walk *w, step_words at, node_list list, node_list *sides)
{
    const uint32_t *node = at.numbers + list.node, *numbers = node + NODE_WORDS, *corners = at.corners + node[NODE_CORNERS];
    const uint32_t *threshold = numbers + count_numbers(kind, numbers);
    const vec multiplier = constant(node[NODE_MULTIPLIER]);
    const vec rise_below = constant(node[NODE_RISES]), rise_above = constant(node[NODE_RISES + 1]);
    const walk own = *w;
    live_vector *to_below = sides[0].vectors, *to_above = sides[1].vectors;
    int32_t i;
    for (i = 0; i < list.count; i++) {
        const live_vector here = list.vectors[i];
        const vec value = feature(kind, numbers, corners, own.windows + vector_offset(here.index), scale, multiplier);
        const vec deviation = deviation_at(own.deviations, here.index);
        const lane_mask above = mask_of(here.lanes) & on_side(1, kind, value, threshold, deviation);
        const lane_mask below = mask_of(here.lanes) & on_side(0, kind, value, threshold + THRESHOLD_WORDS(kind), deviation);
        const live_vector up = {here.index, bits_of(above)};
        const live_vector down = {here.index, kind >= LBP ? here.lanes ^ up.lanes : bits_of(below)};
        own.penalties[here.index] = add_where(above, add_where(below, own.penalties[here.index], rise_below), rise_above);
        *to_below = down, to_below += down.lanes != 0;
        *to_above = up, to_above += up.lanes != 0;
    }
    sides[0].count = (int32_t)(to_below - sides[0].vectors);
    sides[1].count = (int32_t)(to_above - sides[1].vectors);
}

#define PART(kind)                                          \
    case kind:                                              \
        if (KINDS_WALKED >> kind & 1)                       \
            part_list(kind, scale, w, at, list, sides);     \
        break;

INLINE void walk_tree(const size_t scale, const walk *w, step_words at, node_list root)
{
    node_list waiting[WAITING_LISTS + 1];
    int32_t count = 1;
    waiting[0] = root;
    while (count) {
        const node_list list = waiting[--count];
        const uint32_t *children = at.numbers + list.node + NODE_CHILDREN;
        const int later = children[1] > children[0];
        node_list sides[2] = {{NULL, 0, children[0]}, {NULL, 0, children[1]}};
        sides[later].vectors = list.vectors;
        sides[!later].vectors = list.vectors + list.count;
        switch (at.numbers[list.node + NODE_KIND]) {
            PART(EDGE) PART(LINE) PART(CHECKER) PART(PIECES) PART(LBP) PART(LARGE_LBP)
        }
        waiting[count] = sides[later], count += sides[later].count && sides[later].node;
        waiting[count] = sides[!later], count += sides[!later].count && sides[!later].node;
    }
}

INLINE void walk_step(const size_t scale, const walk *w, step_words at, live_vector *vectors, int32_t count)
{
    const uint32_t *check = at.numbers;
    uint32_t tree;
    int32_t i;
    for (i = 0; i < count; i++)
        w->penalties[vectors[i].index] = opening_penalty(check, w->penalties[vectors[i].index]);
    for (tree = 0; tree < check[CHECK_PARTS]; tree++) {
        const node_list root = {w->lists, count, check[CHECK_WORDS + tree]};
        memcpy(w->lists, vectors, (size_t)count * sizeof *vectors);
        walk_tree(scale, w, at, root);
    }
    for (i = 0; i < count; i++)
        vectors[i].lanes &= passing_lanes(check, w->penalties[vectors[i].index]);
}

static __attribute__((noinline)) void walk_band(band *b, step_words at, live_vector *lists)
{
    const walk w = {(const uint8_t *)b->strip, b->deviations, b->penalties, lists};
    walk_step(1, &w, at, b->going, b->count);
    sort_band(b);
}

static __attribute__((noinline)) void walk_batch(vector_group *v, step_words at, live_vector *lists)
{
    const walk w = {v->windows[0], v->deviation, v->penalty, lists};
    live_vector only = {0, v->alive[0]};
    walk_step(VECTOR_BYTES / 8, &w, at, &only, 1);
    v->alive[0] = only.lanes;
}
