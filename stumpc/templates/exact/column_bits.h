/* ---- Tests on a table row, made exactly on the bits of its IEEE 754 values ---------------- */

typedef const column_type *sample;

#define LEADING_ONE ((threshold_type)1 << FRACTION_BITS)
#define INFINITE_BITS ((2 * EXPONENT_BIAS + 1) * LEADING_ONE)

/* Is the value in the set? Unless sets are exact, it is first cut to a whole number toward zero. */
static inline int is_member(const FLASH_MEMORY uint32_t *set, int negative, threshold_type size)
{
    const int exponent = (int)(size >> FRACTION_BITS) - EXPONENT_BIAS;
    uint32_t whole = 0;
    if (exponent > FRACTION_BITS || exponent > 30 || (negative && exponent >= 0))
        return 0;
    if (EXACT_SETS && (exponent < 0 ? size : size & ((LEADING_ONE - 1) >> exponent)))
        return 0;
    if (exponent >= 0)
        whole = (uint32_t)(((size & (LEADING_ONE - 1)) | LEADING_ONE) >> (FRACTION_BITS - exponent));
    return whole < 32 * set[1] && bit_at(set + 2, whole);
}

/* The bits of a value's size, with its sign put back, sort as the values do. */
static inline int is_below(const column_type *value, threshold_type threshold, int missing)
{
    threshold_type bits, size;
    memcpy(&bits, value, sizeof bits);
    size = bits & (INFINITE_BITS | (LEADING_ONE - 1));
    return size > INFINITE_BITS ? missing : (bits < 0 ? -size : size) < threshold;
}

static inline int answer(const exact_tables *model, const node_row *node, sample row)
{
    const FLASH_MEMORY uint32_t *set;
    threshold_type bits, size;
    if (!HAS_SETS || node->kind == TEST_COLUMN)
        return is_below(row + node->feature, node->threshold, node->missing);
    set = model->sets + node->feature;
    memcpy(&bits, row + set[0], sizeof bits);
    size = bits & (INFINITE_BITS | (LEADING_ONE - 1));
    return size > INFINITE_BITS ? node->missing : is_member(set, bits < 0, size);
}
