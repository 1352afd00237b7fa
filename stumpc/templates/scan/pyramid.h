/* ---- The pyramid: which scales there are, and where their pixels come from --------------- */

#define MAX_IMAGE_SIDE (1 << 20)

/* One scale of the image. Its pixels are made a piece at a time and never stored whole. */
typedef struct {
    scale_type scale;
    int32_t width, height; /* of the resized image */
    int32_t columns, rows; /* window origins lie below these, at multiples of `step` */
    int32_t step;
    int32_t box_width, box_height;
} level;

typedef struct {
    const image_type *image;
    const options_type *options;
    factor_type factor; /* of the next scale to try */
    factor_type only;   /* the one factor to use, when no scale meets the size limits; or 0 */
    int32_t stripes;    /* OpenCV's split of the rows, which sometimes loses the last one */
} pyramid;

static int window_fits(const image_type *image, factor_type factor)
{
    return grown(WINDOW_WIDTH, factor) <= image->width &&
           grown(WINDOW_HEIGHT, factor) <= image->height;
}

static int size_is_wanted(const options_type *options, scale_type scale)
{
    const int32_t width = scaled(WINDOW_WIDTH, scale), height = scaled(WINDOW_HEIGHT, scale);
    return width >= options->min_width && height >= options->min_height &&
           (!options->max_width || !options->max_height ||
            (width <= options->max_width && height <= options->max_height));
}

static inline int can_scan(const image_type *image, const options_type *options)
{
    return image->pixels && (uint32_t)image->width <= MAX_IMAGE_SIDE &&
           (uint32_t)image->height <= MAX_IMAGE_SIDE && options->scale_factor >= MIN_SCALE_FACTOR;
}

static pyramid open_pyramid(const image_type *image, const options_type *options)
{
    pyramid result = {NULL, NULL, SCALE_ONE, 0, 0};
    factor_type factor;
    uint64_t least = 0;
    result.image = image;
    result.options = options;
    for (factor = SCALE_ONE; options->nearest_size && window_fits(image, factor);
         factor = next_factor(factor, options->scale_factor)) {
        const int64_t wide = (int64_t)scaled(WINDOW_WIDTH, (scale_type)factor) - options->min_width;
        const int64_t tall = (int64_t)scaled(WINDOW_HEIGHT, (scale_type)factor) - options->min_height;
        const uint64_t distance = (uint64_t)(wide * wide) + (uint64_t)(tall * tall);
        if (size_is_wanted(options, (scale_type)factor)) {
            result.only = 0;
            break;
        }
        if (factor == SCALE_ONE || distance < least) {
            least = distance;
            result.only = factor;
        }
    }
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
    if (OPENCV_SCAN) {
        int32_t stripe;
        if (!from->stripes)
            from->stripes = larger(parts_of(to->columns, 32), 1);
        stripe = to->step * larger(parts_of(to->rows / to->step, from->stripes), 1);
        to->rows = smaller(to->rows, from->stripes * stripe);
    }
    return 1;
}

/* A resized pixel blends two source pixels on each axis. `share` of 256 goes to the upper one.
 * They are neighbours, as in OpenCV, or in a sparse scan half a resized pixel apart, which averages
 * away much of the fine detail that would otherwise become noise. Rows are kept by their parity,
 * so the gap is odd. */
typedef struct {
    int32_t lower, upper, share;
} blend;

static inline blend blend_at(int32_t index, pitch_type pitch, int32_t source)
{
    const int32_t fine = fine_place(index, pitch, source);
    const int32_t half = SPARSE ? half_pitch(pitch) : 0;
    blend result;
    result.lower = (fine >> 8) - half / 2;
    result.share = half ? 128 : fine & 255;
    result.upper = smaller(result.lower + (result.share ? half | 1 : 0), source - 1);
    return result;
}

static inline const uint8_t *image_row(const image_type *image, int32_t y)
{
    return image->pixels + y * image->stride;
}

HOT int32_t blend_pair(const uint8_t *row, blend x)
{
    return 256 * row[x.lower] + x.share * (row[x.upper] - row[x.lower]);
}

static void plan_columns(const image_type *image, const level *at, int32_t left, int32_t count,
                         blend *columns)
{
    const pitch_type pitch = pitch_of(image->width, at->width);
    int32_t x;
    for (x = 0; x < count; x++)
        columns[x] = blend_at(left + x, pitch, image->width);
}
