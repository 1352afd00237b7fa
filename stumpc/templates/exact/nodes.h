/* ---- The nodes of trees ------------------------------------------------------------------ */

/* A kind from 1 to 3 is a Haar feature of that many rectangles. */
enum { TEST_COLUMN = 0, TEST_SET = 4 };

typedef FLASH_MEMORY struct {
    threshold_type threshold;
    index_type feature; /* the column, the first rectangle, or the place in `sets` */
    index_type next[2]; /* after no and after yes: a node, or leaf i as ~i */
    uint8_t kind;
    uint8_t missing; /* the answer for NaN */
} node_row;

HOT int bit_at(const FLASH_MEMORY uint32_t *words, uint32_t index)
{
    return (int)(words[index >> 5] >> (index & 31) & 1);
}
