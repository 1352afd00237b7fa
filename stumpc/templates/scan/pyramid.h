/* ---- The pyramid: which scales there are, and where their pixels come from --------------- */

#define MIN_SCALE_FACTOR 1.001
#define MAX_IMAGE_SIDE (1 << 20)

/* One scale of the image. Its pixels are made a piece at a time and never stored whole. */
typedef struct {
    float scale;
    int32_t width, height; /* of the resized image */
    int32_t columns, rows; /* window origins lie below these, at multiples of `step` */
    int32_t step;
    int32_t box_width, box_height;
} level;

typedef struct {
    const image_type *image;
    const options_type *options;
    double factor;   /* of the next scale to try */
    double only;     /* the one factor to use, when no scale meets the size limits; or 0 */
    int32_t stripes; /* OpenCV's split of the rows, which sometimes loses the last one */
} pyramid;

static int32_t scaled(int32_t length, float scale)
{
    const float product = (float)length * scale;
    return nearest(product);
}

static int window_fits(const image_type *image, double factor)
{
    return nearest(WINDOW_WIDTH * factor) <= image->width &&
           nearest(WINDOW_HEIGHT * factor) <= image->height;
}

static int size_is_wanted(const options_type *options, float scale)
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
    pyramid result = {NULL, NULL, 1, 0, 0};
    double factor, least = 0;
    result.image = image;
    result.options = options;
    for (factor = 1; options->nearest_size && window_fits(image, factor);
         factor *= options->scale_factor) {
        const double wide = (double)scaled(WINDOW_WIDTH, (float)factor) - options->min_width;
        const double tall = (double)scaled(WINDOW_HEIGHT, (float)factor) - options->min_height;
        if (size_is_wanted(options, (float)factor)) {
            result.only = 0;
            break;
        }
        if (factor == 1 || wide * wide + tall * tall < least) {
            least = wide * wide + tall * tall;
            result.only = factor;
        }
    }
    return result;
}

static int next_level(pyramid *from, level *to)
{
    double factor;
    float width, height;
    do {
        factor = from->factor;
        if (!window_fits(from->image, factor))
            return 0;
        from->factor *= from->options->scale_factor;
    } while (from->only ? factor != from->only : !size_is_wanted(from->options, (float)factor));
    to->scale = (float)factor;
    width = (float)from->image->width / to->scale;
    height = (float)from->image->height / to->scale;
    to->width = nearest(width);
    to->height = nearest(height);
    to->columns = larger(to->width - WINDOW_WIDTH + 1, 0);
    to->rows = larger(to->height - WINDOW_HEIGHT + 1, 0);
    to->step = to->scale < 2 ? 2 : 1;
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

/* A resized pixel blends two neighbours on each axis. `share` of 256 goes to the upper one. */
typedef struct {
    int32_t lower, upper, share;
} blend;

static inline double pitch_of(int32_t source, int32_t resized)
{
    return 1 / ((double)resized / source);
}

/* As INTER_LINEAR_EXACT. */
static inline blend blend_at(int32_t index, double pitch, int32_t source)
{
    const volatile double centre = pitch * (index + 0.5); /* never fused with the subtraction */
    const double place = centre - 0.5;
    /* Doubles this large are whole, so adding one rounds to 256ths, ties to even. */
    const volatile double rounded = 256 * (place < source ? place : source) + 6755399441055744.0;
    const int32_t fine = smaller((int32_t)(rounded - 6755399441055744.0), 256 * (source - 1));
    blend result;
    result.lower = fine >> 8;
    result.share = fine & 255;
    result.upper = result.lower + (result.share > 0);
    return result;
}

static inline const uint8_t *image_row(const image_type *image, int32_t y)
{
    return image->pixels + y * image->stride;
}

static inline int32_t blend_pair(const uint8_t *row, blend x)
{
    return 256 * row[x.lower] + x.share * (row[x.upper] - row[x.lower]);
}

static void plan_columns(const image_type *image, const level *at, int32_t left, int32_t count,
                         blend *columns)
{
    const double pitch = pitch_of(image->width, at->width);
    int32_t x;
    for (x = 0; x < count; x++)
        columns[x] = blend_at(left + x, pitch, image->width);
}

static void resize_row(const image_type *image, const level *at, int32_t row, const blend *columns,
                       int32_t count, uint8_t *pixels)
{
    const blend y = blend_at(row, pitch_of(image->height, at->height), image->height);
    const uint8_t *above = image_row(image, y.lower), *below = image_row(image, y.upper);
    int32_t x;
    for (x = 0; x < count; x++) {
        const int32_t top = blend_pair(above, columns[x]), bottom = blend_pair(below, columns[x]);
        pixels[x] = (uint8_t)((256 * top + y.share * (bottom - top) + 32768) >> 16);
    }
}
