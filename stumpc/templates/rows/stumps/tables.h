/* ---- A sum of stumps, arranged for many rows --------------------------------------------- */

/* A plane holds one column of a group. The first keeps NaN, which is below nothing; the second
 * has minus infinity in its place. Plane 0 stands for none. */
typedef struct {
    int32_t column, planes[2];
} source_row;

typedef struct {
    value_type threshold;
    sum_type yes, no;
    int32_t plane;
} stump_row;

#define BLOCK_ROWS GROUP_ROWS

typedef struct {
    value_vec planes[PLANES][VALUE_VECTORS];
} row_block;
