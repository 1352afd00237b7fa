/* ---- An image, in strips: each line of a strip becomes a batch of rows ------------------- */

/* Classifies the lines from `first` up to `end`. The results have a place for every pixel of the
 * image, and either may be null. */
static void segment_lines(const exact_tables *model, const colour_pixels *image, int32_t first,
                          int32_t end, strip *s, uint8_t *mask, double *scores)
{
    int32_t left, count, y;
    clear_strip(s);
    for (left = 0; left < image->width; left += count) {
        count = image->width - left < STRIP ? image->width - left : STRIP;
        for (y = 0; y < WINDOW_HEIGHT - 1; y++)
            load_line(*image, left, count, (ptrdiff_t)first - WINDOW_HEIGHT / 2 + y, s, y);
        for (y = first; y < end; y++) {
            const int32_t top = (y - first) % WINDOW_HEIGHT;
            const size_t place = (size_t)y * (size_t)image->width + (size_t)left;
            row_batch rows;
            load_line(*image, left, count, (ptrdiff_t)y + WINDOW_HEIGHT / 2, s, (top + WINDOW_HEIGHT - 1) % WINDOW_HEIGHT);
#if HAS_EXITS
            if (!scores) {
                decide_line(model, s, top, count, mask + place);
                continue;
            }
#endif
            rows = tabulate(s, top, count);
            classify_batch(model, &rows, s->rows, mask ? mask + place : NULL, scores ? scores + place : NULL);
        }
    }
}
