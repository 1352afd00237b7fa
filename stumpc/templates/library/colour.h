/* ---- The library's functions for colour patches ------------------------------------------ */

static void classify(const void *const *tables, const void *samples, size_t count, int why,
                     void *workspace, void *results)
{
    colour_pixels patch = {samples, WINDOW_WIDTH, WINDOW_HEIGHT, 3 * WINDOW_WIDTH, 3, 1};
    strip *s = strip_in(workspace);
    size_t i;
    clear_strip(s);
    for (i = 0; i < count; i++, patch.red += WINDOW_HEIGHT * patch.stride) {
        column_type row[COLUMNS];
        verdict found;
        int32_t k;
        int yes;
        for (k = 0; k < WINDOW_HEIGHT; k++)
            load_line(patch, WINDOW_WIDTH / 2, 1, k, s, k);
        tabulate(s, 0, 1);
        for (k = 0; k < COLUMNS; k++)
            row[k] = s->values[k][0];
        yes = accepts(tables[0], row, (purpose)why, &found);
        report(results, i, why, yes, &found);
    }
}

static void segment(const void *const *tables, const void *image, int32_t first, int32_t end,
                    int why, void *workspace, void *results)
{
    segment_lines(tables[0], image, first, end, strip_in(workspace), why == TO_DECIDE ? results : NULL,
                  why == TO_SCORE ? results : NULL);
}

#define KERNELS VECTOR_BYTES, STRIP_BYTES, .classify = classify, .segment = segment
