/* ---- Rows in any layout ------------------------------------------------------------------ */

typedef struct {
    const char *first;
    size_t count;
    ptrdiff_t row_stride, column_stride; /* in bytes */
    size_t cell_bytes;                   /* of a float or of a double */
} row_batch;

static inline const char *cell_at(const row_batch *rows, size_t row, int32_t column)
{
    return rows->first + (ptrdiff_t)row * rows->row_stride + column * rows->column_stride;
}

static inline row_batch some_rows(const row_batch *rows, size_t first, size_t most)
{
    row_batch some = *rows;
    some.first = cell_at(rows, first, 0);
    some.count = rows->count - first < most ? rows->count - first : most;
    return some;
}

static inline column_type read_cell(const char *cell, size_t cell_bytes)
{
#if INTEGER /* exported code, whose cells are of the columns' own type */
    column_type value;
    return memcpy(&value, cell, cell_bytes), value;
#else
    float narrow;
    double broad;
    if (cell_bytes == sizeof narrow)
        return memcpy(&narrow, cell, sizeof narrow), narrow;
    return memcpy(&broad, cell, sizeof broad), (column_type)broad;
#endif
}

/* One row as an array: where it lies if it is one, and otherwise in `copy`. */
static inline sample row_at(const row_batch *rows, size_t row, column_type *copy)
{
    int32_t column;
    if (rows->cell_bytes == sizeof *copy && rows->column_stride == sizeof *copy)
        return (sample)(const void *)cell_at(rows, row, 0);
    for (column = 0; column < COLUMNS; column++)
        copy[column] = read_cell(cell_at(rows, row, column), rows->cell_bytes);
    return copy;
}
