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

static inline column_type cell_value(const char *cell, size_t cell_bytes)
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

/* A super tree that does not pay must not even cost the calls that lead past it. */
static inline int accepts_row(const exact_tables *model, sample row, purpose why, verdict *out)
{
    const rule_row *top = model->rules;
    if (!HAS_TREE || top->kind != RULE_TREE || top->pays || why == TO_COUNT)
        return accepts(model, row, why, out);
    memset(out, 0, sizeof *out);
    return run_sum(model, model->rules + top->first, row, out) != REJECTED;
}

static void classify_each(const exact_tables *model, const row_batch *rows, column_type *copy,
                          uint8_t *accepted, total_type *scores)
{
    const int ready = rows->cell_bytes == sizeof *copy && rows->column_stride == sizeof *copy;
    size_t i;
    for (i = 0; i < rows->count; i++) {
        const column_type *row = ready ? (const column_type *)(const void *)cell_at(rows, i, 0) : copy;
        verdict found;
        int32_t column;
        int yes;
        for (column = 0; !ready && column < COLUMNS; column++)
            copy[column] = cell_value(cell_at(rows, i, column), rows->cell_bytes);
        yes = accepts_row(model, row, scores ? TO_SCORE : TO_DECIDE, &found);
        if (accepted)
            accepted[i] = (uint8_t)yes;
        if (scores)
            scores[i] = found.total - found.bar;
    }
}
