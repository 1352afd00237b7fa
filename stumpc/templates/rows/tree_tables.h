/* ---- A sum of trees, arranged for many rows ------------------------------------------------
 *
 * Each value becomes a byte, its rank among its column's thresholds, so that one vector
 * instruction makes a test for a whole group. A plane holds such bytes for a block of groups.
 * A tree is a list of moves. They take each row's label, which starts at 0, to that of its leaf.
 */

/* NaN ranks lowest in the first plane and highest in the second. Plane 0 is never read. */
typedef struct {
    int32_t column, first, count; /* `first` is a place in THRESHOLDS */
    int32_t planes[2];
} ranking_row;

/* Up to eight sets, each with a plane of 0 and 1. In MEMBERS, `count` categories have a bit for
 * each set; the bits for NaN and for any other value follow. */
typedef struct {
    int32_t column, first, count, plane, sets;
    int32_t fresh; /* does its column or count differ from the last row's? */
} lookup_row;

/* Rows labelled `from` whose byte in the plane is above `bar` flip these bits of their label. */
typedef struct {
    int32_t plane;
    int8_t bar, from, change;
} move_row;

typedef struct {
    int32_t first, count; /* of its moves */
    int32_t values;       /* the place in VALUES of its leaves, in the order of their labels */
} tree_row;

#define GROUPS (VECTOR_BYTES == 64 ? 4 : 8)
#define TREES_AT_ONCE 32

typedef int8_t byte_vec __attribute__((vector_size(VECTOR_BYTES), may_alias));
typedef uint8_t unsigned_byte_vec __attribute__((vector_size(VECTOR_BYTES)));

typedef struct {
    total_vec totals[GROUPS][TOTAL_VECTORS];
    byte_vec labels[TREES_AT_ONCE][GROUPS];
    byte_vec planes[PLANES][GROUPS];
} row_block;
