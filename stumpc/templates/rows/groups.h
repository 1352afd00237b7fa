/* ---- Vectors across rows -------------------------------------------------------------------
 *
 * A group has as many rows as a vector has bytes, so its values or totals fill several vectors.
 * Every row's leaves are added in the model's own order and precision.
 */

#define GROUP_ROWS VECTOR_BYTES
#define EACH(i, count) UNROLLED for (i = 0; i < count; i++)

typedef value_type value_vec __attribute__((vector_size(VECTOR_BYTES), may_alias));
typedef sum_type total_vec __attribute__((vector_size(VECTOR_BYTES), may_alias));

enum {
    VALUE_VECTORS = sizeof(value_type), VALUE_LANES = GROUP_ROWS / VALUE_VECTORS,
    TOTAL_VECTORS = sizeof(sum_type), TOTAL_LANES = GROUP_ROWS / TOTAL_VECTORS
};

typedef column_type column_vec __attribute__((vector_size(VALUE_LANES * sizeof(column_type))));

INLINE total_vec in_every_lane(sum_type value) { return value - (total_vec){0}; }

INLINE int any_lane(wide set)
{
    uint64_t parts[VECTOR_BYTES / 8], any = 0;
    int i;
    memcpy(parts, &set, sizeof set);
    EACH(i, VECTOR_BYTES / 8)
        any |= parts[i];
    return any != 0;
}

/* Compilers do not find AVX's blend by themselves. */
#if VECTOR_BYTES == 32
INLINE total_vec where_below(total_vec value, total_vec threshold, total_vec yes, total_vec no)
{
    if (sizeof(sum_type) == sizeof(float))
        return (total_vec)_mm256_blendv_ps((__m256)no, (__m256)yes, _mm256_cmp_ps((__m256)threshold, (__m256)value, _CMP_GT_OQ));
    return (total_vec)_mm256_blendv_pd((__m256d)no, (__m256d)yes, _mm256_cmp_pd((__m256d)threshold, (__m256d)value, _CMP_GT_OQ));
}
#else
INLINE total_vec where_below(total_vec value, total_vec threshold, total_vec yes, total_vec no)
{
    return (total_vec)(((wide)(value < threshold) & ((wide)yes ^ (wide)no)) ^ (wide)no);
}
#endif

INLINE void load_cells(const char *cell, ptrdiff_t stride, size_t cell_bytes, value_vec *values)
{
    int k, j;
    EACH(k, VALUE_VECTORS) {
        column_vec lanes = {0};
        EACH(j, VALUE_LANES)
            lanes[j] = read_cell(cell + j * stride, cell_bytes);
        if (cell_bytes > sizeof(column_type) && sizeof(value_type) > sizeof(column_type))
            __asm__("" : "+m"(lanes)); /* or gcc 12 drops the rounding to float */
        values[k] = __builtin_convertvector(lanes, value_vec);
        cell += VALUE_LANES * stride;
        __asm__("" : "+r"(cell)); /* or the compiler keeps every row's offset on the stack */
    }
}

/* One column of the group that starts at `row`. Each layout gets code of its own. */
INLINE void load_column(row_batch rows, size_t row, int32_t column, value_vec *values)
{
    const size_t own = sizeof(column_type), other = sizeof(float) + sizeof(double) - own;
    const char *cell = cell_at(&rows, row, column);
    int line;
    if (rows.row_stride != (ptrdiff_t)rows.cell_bytes) {
        if (rows.cell_bytes == own)
            load_cells(cell, rows.row_stride, own, values);
        else
            load_cells(cell, rows.row_stride, other, values);
        return;
    }
    EACH(line, (int)(GROUP_ROWS * own / 64))
        __builtin_prefetch((const void *)((uintptr_t)cell + 2 * GROUP_ROWS * own + 64 * (size_t)line));
    if (rows.cell_bytes == own)
        load_cells(cell, (ptrdiff_t)own, own, values);
    else
        load_cells(cell, (ptrdiff_t)other, other, values);
}

/* Rows that lie one after another are fetched a few lines at a time, a block ahead of their use. */
typedef struct {
    uintptr_t next, end;
} fetcher;

/* A block that is not `full` is the last. */
INLINE fetcher fetch_after(const row_batch *rows, size_t full)
{
    const ptrdiff_t stride = rows->row_stride;
    const int in_order = stride >= rows->column_stride && stride <= (ptrdiff_t)(2 * COLUMNS * rows->cell_bytes);
    const uintptr_t next = (uintptr_t)rows->first + full * (uintptr_t)stride;
    const fetcher ahead = {next, in_order && rows->count == full ? next + full * (uintptr_t)stride : 0};
    return ahead;
}

INLINE void fetch_some(fetcher *ahead)
{
    int i;
    if (FETCHED_LINES && ahead->next < ahead->end)
        EACH(i, (FETCHED_LINES * GROUP_ROWS + 63) / 64)
            __builtin_prefetch((const void *)ahead->next, 0, 2), ahead->next += 64;
}

/* The last group steps back, so that it ends with the last row. */
INLINE size_t group_start(const row_batch *rows, size_t row)
{
    return row + GROUP_ROWS < rows->count ? row : rows->count - GROUP_ROWS;
}
