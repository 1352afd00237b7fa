/* ---- The tables that describe a model ---------------------------------------------------- */

/* The corners are origin, origin + across, origin + down and origin + across + down. */
typedef FLASH_MEMORY struct {
    offset_type origin, down;
    across_type across;
    weight_type weight;
} rect_row;

enum { RULE_SUM, RULE_SUM32, RULE_ALL, RULE_ANY, RULE_NOISY_OR, RULE_PREFILTER, RULE_TREE, RULE_TAIL };

/* A sum or a tail spans `terms`; the other rules span `rules`. A prefilter holds its sum and its
 * original. A super tree holds its original and its tail. */
typedef FLASH_MEMORY struct {
    total_type threshold;
    total_type bias; /* in a tail: how far rounding can move the total */
    index_type kind, first, count;
    index_type lows, highs; /* places in `bounds`, or -1: floors and ceilings, or term ranges */
    index_type root;        /* of a super tree; or the dimensions of a gate, which is at `lows` */
    index_type pays;        /* is the super tree quicker than its original? is all of the sum unrolled? */
    index_type unrolled;    /* the number of its branch-per-node code, or 0 */
} rule_row;

/* A leaf of a super tree: the totals still in reach, and a bit in `sets` for each settled term. */
typedef FLASH_MEMORY struct {
    total_type low, high;
    int32_t settled;
} end_row;

typedef struct {
    const rule_row *rules; /* the model is rule 0 */
    const FLASH_MEMORY index_type *terms;
    const node_row *nodes;
    const FLASH_MEMORY leaf_type *leaves;
    const rect_row *rects;
    const FLASH_MEMORY uint32_t *sets; /* a set is its feature, its length in words, and a bit for each member */
    const FLASH_MEMORY total_type *bounds;
    const end_row *ends;
} exact_tables;
