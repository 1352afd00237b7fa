/* ---- From a group of rows to their places in sets ---------------------------------------- */

INLINE int32_t category_of(column_type value, int32_t count)
{
    return is_listed(value, count) ? (int32_t)value : count + (value == value);
}

static void look_up_group(const row_batch *rows, size_t row, row_block *block)
{
    const lookup_row *lookup;
    int32_t places[GROUP_ROWS] = {0};
    int i;
    for (lookup = LOOKUPS; lookup != LOOKUPS + LOOKUP_COUNT; lookup++) {
        byte_vec bits = {0};
        for (i = 0; lookup->fresh && i < GROUP_ROWS; i++) {
            const column_type value = read_cell(cell_at(rows, row + (size_t)i, lookup->column), rows->cell_bytes);
            places[i] = category_of(value, lookup->count);
        }
        for (i = 0; i < GROUP_ROWS; i++)
            bits[i] = OUTSIDERS[lookup->first + places[i]];
        for (i = 0; i < lookup->sets; i++)
            store(place_in(block, lookup->plane + i, row), (vec)bits >> i & 0x0101);
    }
}
