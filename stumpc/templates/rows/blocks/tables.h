/* ---- Trees, arranged for a block of rows ---------------------------------------------------
 *
 * Each value becomes a byte, its rank among its column's thresholds, so that one instruction makes a
 * test for a whole group. A plane holds such bytes for a block of groups.
 * A tree is a list of moves. They take each row's label, which starts at 0, to that of its leaf.
 */

#define GROUPS 8 /* enough to hide the wait of each move for the one before */
#define BLOCK_ROWS (GROUPS * GROUP_ROWS)

/* Up to 255 thresholds of a column. From `first`, THRESHOLDS has them rising, and SEARCHED has them as floats
 * in a search tree whose level n starts at 2^n. A second plane serves tests that send NaN another way. */
typedef struct {
    int32_t column, first, levels;
    int32_t plane, planes, nan_ranks[2];
} ranking_row;

/* Up to eight sets, each with a plane of 0 for a member and 1 otherwise. In OUTSIDERS, `count` categories have
 * a bit for each set; the bits for NaN and for any other value follow. */
typedef struct {
    int32_t column, first, count, plane, sets;
    int32_t fresh; /* does its column or count differ from the last row's? */
} lookup_row;

/* Leaves are numbered from the left, where a yes leads, and a row's label is that of the first leaf that it may
 * still reach. Nodes are taken from the left too, with labels counted from the node's own first leaf. So they are 0
 * for the rows that are at the node, and at least `skip` for all others, since those behind have wrapped. */
typedef struct {
    int32_t plane;
    int8_t bar;    /* a byte above it means no */
    uint8_t shift; /* from the last node's first leaf to this one's */
    uint8_t skip;  /* the leaves that a no leaves out */
} move_row;

typedef struct {
    int32_t first, count; /* of its moves */
    int32_t shifted;      /* by all its moves */
    int32_t output;       /* the first that it adds to */
    int32_t values;       /* the place in VALUES of its leaves, by output and then by label */
    int32_t leaves;
} tree_row;

/* Up to BUNDLE_TREES trees, from a place in the order, whose moves stand side by side from step `first`. */
typedef struct {
    int32_t first, steps, tree, trees;
} bundle_row;

typedef uint8_t byte_vec __attribute__((vector_size(VECTOR_BYTES), may_alias));
typedef int8_t rank_vec __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t word_vec __attribute__((vector_size(VECTOR_BYTES), may_alias));

/* Some groups are ranked together, since each step of a search waits long for the last. */
enum { WORDS = VECTOR_BYTES / 4, TOGETHER = 2, SEARCHES = 4 * TOGETHER };

/* The spare group takes the stores that overshoot, and spreads the planes over the cache's sets. */
typedef struct {
    byte_vec planes[PLANES][GROUPS + 1];
    int32_t count;
} row_block;

INLINE char *place_in(row_block *block, int32_t plane, size_t row) { return (char *)block->planes[plane] + row; }
