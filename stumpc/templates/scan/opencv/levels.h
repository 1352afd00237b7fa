/* ---- OpenCV's choice of levels and rows -------------------------------------------------- */

/* Where no scale meets the size limits, the factor of the one nearest the least size; else 0. */
static factor_type nearest_factor(const image_type *image, const options_type *options)
{
    factor_type factor, best = 0;
    uint64_t least = 0;
    for (factor = SCALE_ONE; window_fits(image, factor); factor = next_factor(factor, options->scale_factor)) {
        const int64_t across = (int64_t)scaled(WINDOW_WIDTH, (scale_type)factor) - options->min_width;
        const int64_t down = (int64_t)scaled(WINDOW_HEIGHT, (scale_type)factor) - options->min_height;
        const uint64_t distance = (uint64_t)(across * across) + (uint64_t)(down * down);
        if (size_is_wanted(options, (scale_type)factor))
            return 0;
        if (factor == SCALE_ONE || distance < least) {
            least = distance;
            best = factor;
        }
    }
    return best;
}

#if OPENCV_SCAN
/* The first level sets how many stripes the rows are split into. They sometimes miss the last row. */
static void keep_striped_rows(level *at, int32_t *stripes)
{
    if (!*stripes)
        *stripes = larger(parts_of(at->columns, 32), 1);
    at->rows = smaller(at->rows, *stripes * at->step * larger(parts_of(at->rows / at->step, *stripes), 1));
}
#endif
