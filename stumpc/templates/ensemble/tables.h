/* ---- The tables that describe an ensemble ------------------------------------------------ */

typedef struct {
    const index_type *roots;
    const index_type *outputs; /* the first output that each tree adds to */
    const node_row *nodes;
    const leaf_type *leaves; /* LEAF_WIDTH values each */
    const sum_type *biases;
    const uint32_t *sets; /* a set is its column, its length in words, and a bit for each member */
} exact_tables;
