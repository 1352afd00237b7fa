/* ---- Tests on a table row ---------------------------------------------------------------- */

typedef const column_type *sample;

/* Does the value stand for one of the whole numbers from 0 to below `count`? */
static inline int is_listed(column_type value, int32_t count)
{
    return value > -1 && value < (column_type)count && (!EXACT_SETS || value == (column_type)(int32_t)value);
}

static inline int answer(const exact_tables *model, const node_row *node, sample row)
{
    const FLASH_MEMORY uint32_t *set;
    column_type value;
    if (!HAS_SETS || node->kind == TEST_COLUMN) {
        value = row[node->feature];
        return (value < node->threshold) | (node->missing & (value != value));
    }
    set = model->sets + node->feature;
    value = row[set[0]];
    if (value != value)
        return node->missing;
    return is_listed(value, (int32_t)(32 * set[1])) && bit_at(set + 2, (uint32_t)(int32_t)value);
}
