/* ---- A level of the pyramid -------------------------------------------------------------- */

#define MAX_IMAGE_SIDE (1 << 20)

/* One scale of the image. Its pixels are made a piece at a time and never stored whole. */
typedef struct {
    scale_type scale;
    int32_t width, height; /* of the resized image */
    int32_t columns, rows; /* window origins lie below these, at multiples of `step` */
    int32_t step;
    int32_t box_width, box_height;
} level;

static int window_fits(const image_type *image, factor_type factor)
{
    return grown(WINDOW_WIDTH, factor) <= image->width &&
           grown(WINDOW_HEIGHT, factor) <= image->height;
}

static int size_is_wanted(const options_type *options, scale_type scale)
{
    const int32_t width = scaled(WINDOW_WIDTH, scale), height = scaled(WINDOW_HEIGHT, scale);
    return width >= options->min_width && height >= options->min_height &&
           !exceeds(width, options->max_width) && !exceeds(height, options->max_height);
}
