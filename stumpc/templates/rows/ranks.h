/* ---- From a group of rows to their bytes in every plane ---------------------------------- */

#define LOWEST_RANK (-127)

/* Lane j of vector k, of values or of totals, goes with byte j * VECTORS + k. */
INLINE int byte_of_row(int row) { return row % VALUE_LANES * VALUE_VECTORS + row / VALUE_LANES; }

/* Counts 1 for being a number, and 1 for each threshold that the value is below. */
INLINE byte_vec rank_values(const value_vec *values, const value_type *threshold, int32_t count)
{
    value_bits counts[VALUE_VECTORS], packed = {0};
    int k;
    EACH(k, VALUE_VECTORS)
        counts[k] = -(value_bits)(values[k] == values[k]);
    do {
        EACH(k, VALUE_VECTORS)
            counts[k] -= (value_bits)(values[k] < *threshold);
    } while (threshold++, --count);
    EACH(k, VALUE_VECTORS)
        packed |= counts[k] << 8 * k;
    return (byte_vec)((unsigned_byte_vec)packed + (uint8_t)LOWEST_RANK);
}

static void rank_group(row_batch rows, size_t row, row_block *block, int group)
{
    const ranking_row *ranking;
    for (ranking = RANKINGS; ranking != RANKINGS + RANKING_COUNT; ranking++) {
        value_vec values[VALUE_VECTORS];
        byte_vec ranks;
        load_column(rows, row, ranking->column, values);
        ranks = rank_values(values, THRESHOLDS + ranking->first, ranking->count);
        block->planes[ranking->planes[0]][group] = ranks;
        block->planes[ranking->planes[1]][group] = ranks ^ ((ranks == LOWEST_RANK) & (LOWEST_RANK ^ 127));
    }
}

static void look_up_group(const row_batch *rows, size_t row, row_block *block, int group)
{
    const lookup_row *lookup;
    int32_t places[GROUP_ROWS] = {0};
    int i;
    for (lookup = LOOKUPS; lookup != LOOKUPS + LOOKUP_COUNT; lookup++) {
        unsigned_byte_vec bits = {0};
        for (i = 0; lookup->fresh && i < GROUP_ROWS; i++) {
            const column_type value = cell_value(cell_at(rows, row + (size_t)i, lookup->column), rows->cell_bytes);
            places[byte_of_row(i)] = is_listed(value, lookup->count) ? (int32_t)value : lookup->count + (value == value);
        }
        for (i = 0; i < GROUP_ROWS; i++)
            bits[i] = MEMBERS[lookup->first + places[i]];
        for (i = 0; i < lookup->sets; i++, bits >>= 1)
            block->planes[lookup->plane + i][group] = (byte_vec)(bits & 1);
    }
}
