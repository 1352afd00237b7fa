/* ---- The tables that describe an ensemble ------------------------------------------------ */

typedef struct {
    const FLASH_MEMORY index_type *roots;
    const FLASH_MEMORY index_type *outputs; /* the first output that each tree adds to */
    const node_row *nodes;
    const FLASH_MEMORY leaf_type *leaves; /* LEAF_WIDTH values each */
    const FLASH_MEMORY sum_type *biases;
    const FLASH_MEMORY uint32_t *sets; /* a set is its column, its length in words, and a bit for each member */
} exact_tables;
