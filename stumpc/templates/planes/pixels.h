/* ---- Reading a frame of any pixel format, a vector of pixels at a time ------------------- */

/* Eight pixels' components lie in two blocks of 16 bytes, the second `second` bytes further on. */
typedef struct {
#if PICKS_BYTES
    vec first_places, second_places;
    int32_t starts[LANES / 8], second;
    int32_t safe_below; /* vectors from this pixel on would read past the row */
#endif
    component of;
    int32_t last;
} component_reader;

typedef struct {
    component_reader components[3];
    int32_t kind;
} pixel_reader;

/* `blue` and `red` are signed, and less the grey. */
typedef struct {
    vec grey, blue, red;
} pixel_lanes;

static void open_component(component_reader *r, const component *of, int32_t width)
{
#if PICKS_BYTES
    const int32_t step = of->step > 0 && of->step <= 4 ? (int32_t)of->step : 0;
    const int32_t span = (7 >> of->shift) * step + 1;
    int32_t i;
    r->second = larger(span - 16, 0);
    r->safe_below = step ? width - LANES - (span < 16 ? 16 << of->shift : 0) : 0;
    for (i = 0; i < LANES; i++) {
        const int32_t place = (i % 8 >> of->shift) * step;
        r->starts[i / 8] = (i / 8 * 8 >> of->shift) * step;
        r->first_places[i] = (uint16_t)(0x8000 | (place < 16 ? place : 0x80));
        r->second_places[i] = (uint16_t)(0x8000 | (place < 16 ? 0x80 : place - r->second));
    }
    r->safe_below += step != 0;
#endif
    r->of = *of;
    r->last = width - 1;
}

static void open_pixels(pixel_reader *r, const pixel_source *source)
{
    int32_t i;
    for (i = 0; i < 3; i++)
        open_component(r->components + i, source->components + i, source->width);
    r->kind = source->kind;
}

/* x is a multiple of LANES. Past the row's end, its last pixel repeats. */
INLINE vec read_component(const component_reader *r, int32_t x, int32_t y)
{
    const uint8_t *row = r->of.first + (y >> r->of.row_shift) * r->of.stride;
    vec v = {0};
    int32_t i;
#if PICKS_BYTES
    if (x < r->safe_below) {
        row += (x >> r->of.shift) * r->of.step;
        return pick_bytes(load_blocks(row, r->starts), r->first_places) |
               pick_bytes(load_blocks(row + r->second, r->starts), r->second_places);
    }
#endif
    for (i = 0; i < LANES; i++)
        LANE(v, i) = row[(smaller(x + i, r->last) >> r->of.shift) * r->of.step];
    return v;
}

/* OpenCV's weights, 9798, 19235 and 3735 in 32768, by their high and their low bytes. */
INLINE pixel_lanes from_rgb(vec red, vec green, vec blue)
{
    const vec high = 38 * red + 75 * green + 14 * blue, low = 70 * red + 35 * green + 151 * blue;
    pixel_lanes result;
    result.grey = (high + (low >> 8) + 64) >> 7;
    result.blue = blue - result.grey;
    result.red = red - result.grey;
    return result;
}

INLINE pixel_lanes from_rgb565(vec word)
{
    return from_rgb(33 * (word >> 11) >> 2, 65 * (word >> 5 & 63) >> 4, 33 * (word & 31) >> 2);
}

/* BT.601. In the video range, Y runs from 16 to 235, and U and V from 16 to 240. */
INLINE pixel_lanes from_yuv(vec y, vec u, vec v, int is_video)
{
    pixel_lanes result;
    result.grey = is_video ? (298 * clamped(y - 16, 0, 219) + 128) >> 8 : y;
    result.blue = shift_signed((u - 128) * each_lane(is_video ? 129 : 113) + 32, 6);
    result.red = shift_signed((v - 128) * each_lane(is_video ? 102 : 90) + 32, 6);
    return result;
}

INLINE pixel_lanes read_pixels(const pixel_reader *r, int32_t x, int32_t y)
{
    const vec first = read_component(r->components, x, y), none = {0};
    const pixel_lanes grey = {first, none, none};
    vec second, third;
    if (r->kind == SOURCE_GREY)
        return grey;
    second = read_component(r->components + 1, x, y);
    if (r->kind == SOURCE_RGB565)
        return from_rgb565(first | second << 8);
    third = read_component(r->components + 2, x, y);
    return r->kind == SOURCE_RGB ? from_rgb(first, second, third)
                                 : from_yuv(first, second, third, r->kind == SOURCE_VIDEO_YUV);
}
