/* ---- The pyramid: which levels there are ------------------------------------------------- */

typedef struct {
    const image_type *image;
    const options_type *options;
    factor_type factor; /* of the next scale to try */
    factor_type only;   /* the one factor to use, when no scale meets the size limits; or 0 */
    int32_t stripes;    /* that OpenCV splits the rows into */
} pyramid;

static inline int can_scan(const image_type *image, const options_type *options)
{
    return image->pixels && (uint32_t)image->width <= MAX_IMAGE_SIDE &&
           (uint32_t)image->height <= MAX_IMAGE_SIDE && options->scale_factor >= MIN_SCALE_FACTOR;
}

static pyramid open_pyramid(const image_type *image, const options_type *options)
{
    const pyramid result = {image, options, SCALE_ONE, options->nearest_size ? nearest_factor(image, options) : 0, 0};
    return result;
}

static int next_level(pyramid *from, level *to)
{
    factor_type factor;
    do {
        factor = from->factor;
        if (!window_fits(from->image, factor))
            return 0;
        from->factor = next_factor(factor, from->options->scale_factor);
    } while (from->only ? factor != from->only : !size_is_wanted(from->options, (scale_type)factor));
    to->scale = (scale_type)factor;
    to->width = shrunk(from->image->width, to->scale);
    to->height = shrunk(from->image->height, to->scale);
    to->columns = larger(to->width - WINDOW_WIDTH + 1, 0);
    to->rows = larger(to->height - WINDOW_HEIGHT + 1, 0);
    to->step = SPARSE || to->scale < 2 * SCALE_ONE ? 2 : 1;
    to->box_width = scaled(WINDOW_WIDTH, to->scale);
    to->box_height = scaled(WINDOW_HEIGHT, to->scale);
#if OPENCV_SCAN
    keep_striped_rows(to, &from->stripes);
#endif
    return 1;
}
