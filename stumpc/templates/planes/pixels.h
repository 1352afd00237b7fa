/* ---- Reading a frame of any pixel format, a vector of pixels at a time ------------------- */

/* Eight pixels' components lie in two blocks of 16 bytes, the second `second` bytes further on. */
typedef struct {
#if PICKS_BYTES
    vec first_places, second_places;
    int32_t starts[LANES / 8], second;
    int32_t offset;     /* of the component, in the first block */
    int32_t safe_below; /* vectors from this pixel on would read past the row */
#endif
    component of;
    int32_t last;
} component_reader;

typedef struct {
    component_reader components[3];
    int32_t kind;
    int32_t is_packed; /* do all the components lie in the same blocks? */
} pixel_reader;

/* `blue` and `red` are signed, and less the grey. */
typedef struct {
    vec grey, blue, red;
} pixel_lanes;

#if PICKS_BYTES
/* The blocks start `offset` bytes before the component, and hold `span` bytes. */
static void plan_blocks(component_reader *r, int32_t offset, int32_t span)
{
    const int32_t step = r->of.step > 0 && r->of.step <= 4 ? (int32_t)r->of.step : 0, shift = r->of.shift;
    int32_t i;
    r->offset = offset;
    r->second = larger(span - 16, 0);
    r->safe_below = step ? r->last + 2 - LANES - parts_of(larger(16 - span, 0) << shift, step) : 0;
    for (i = 0; i < LANES; i++) {
        const int32_t place = offset + (i % 8 >> shift) * step;
        r->starts[i / 8] = (i / 8 * 8 >> shift) * step;
        r->first_places[i] = (uint16_t)(0x8000 | (place < 16 ? place : 0x80));
        r->second_places[i] = (uint16_t)(0x8000 | (place < 16 ? 0x80 : place - r->second));
    }
}

static inline int32_t span_of(const component *of) { return of->step > 0 && of->step <= 4 ? (7 >> of->shift) * (int32_t)of->step + 1 : 1; }

static void plan_components(pixel_reader *r)
{
    const component *first = &r->components[0].of;
    uintptr_t lowest = (uintptr_t)first->first, span = 0;
    int32_t i;
    for (i = 1; i < 3; i++)
        lowest = (uintptr_t)r->components[i].of.first < lowest ? (uintptr_t)r->components[i].of.first : lowest;
    r->is_packed = first->step > 1 && first->step <= 4;
    for (i = 0; i < 3; i++) {
        const component *of = &r->components[i].of;
        const uintptr_t offset = (uintptr_t)of->first - lowest;
        r->is_packed &= offset < (uintptr_t)of->step && of->step >> of->shift == first->step && of->stride == first->stride && !of->row_shift;
        span = offset + span_of(of) > span ? offset + span_of(of) : span;
    }
    for (i = 0; i < 3; i++) {
        component_reader *each = r->components + i;
        plan_blocks(each, r->is_packed ? (int32_t)((uintptr_t)each->of.first - lowest) : 0, r->is_packed ? (int32_t)span : span_of(&each->of));
    }
}

INLINE vec picked(const component_reader *r, vec first, vec second) { return pick_bytes(first, r->first_places) | pick_bytes(second, r->second_places); }

INLINE const uint8_t *first_block(const component_reader *r, int32_t x, int32_t y)
{
    return r->of.first - r->offset + (y >> r->of.row_shift) * r->of.stride + (x >> r->of.shift) * r->of.step;
}
#endif

static void open_pixels(pixel_reader *r, const pixel_source *source)
{
    int32_t i;
    for (i = 0; i < 3; i++)
        r->components[i].of = source->components[i], r->components[i].last = source->width - 1;
    r->kind = source->kind;
#if PICKS_BYTES
    plan_components(r);
#endif
}

/* x is a multiple of LANES. Past the row's end, its last pixel repeats. */
INLINE vec read_component(const component_reader *r, int32_t x, int32_t y)
{
    const uint8_t *row = r->of.first + (y >> r->of.row_shift) * r->of.stride;
    uint16_t lanes[LANES];
    int32_t i;
#if PICKS_BYTES
    if (x < r->safe_below)
        return picked(r, load_blocks(first_block(r, x, y), r->starts), load_blocks(first_block(r, x, y) + r->second, r->starts));
#endif
    store(lanes, each_lane(row[(smaller(x + LANES - 1, r->last) >> r->of.shift) * r->of.step]));
    for (i = 0; i < smaller(LANES - 1, r->last - x); i++)
        lanes[i] = row[((x + i) >> r->of.shift) * r->of.step];
    return load(lanes);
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

/* A frame is seldom in the cache, and the CPU does not foresee reads that go down its rows. */
INLINE void foresee_pixels(const pixel_reader *r, int32_t x, int32_t y)
{
#if PICKS_BYTES
    if (x < r->components->safe_below) {
        __builtin_prefetch(first_block(r->components, x, y));
        __builtin_prefetch(first_block(r->components, x + LANES / 2, y));
    }
#endif
    (void)r, (void)x, (void)y;
}

INLINE pixel_lanes read_pixels(const pixel_reader *r, int32_t x, int32_t y)
{
    const component_reader *each = r->components;
    vec first, second = {0}, third = {0};
#if PICKS_BYTES
    if (r->is_packed && x < each->safe_below) {
        const vec lower = load_blocks(first_block(each, x, y), each->starts);
        const vec upper = load_blocks(first_block(each, x, y) + each->second, each->starts);
        first = picked(each, lower, upper), second = picked(each + 1, lower, upper), third = picked(each + 2, lower, upper);
    } else
#endif
    {
        first = read_component(each, x, y);
        if (r->kind != SOURCE_GREY)
            second = read_component(each + 1, x, y), third = read_component(each + 2, x, y);
    }
    if (r->kind == SOURCE_RGB)
        return from_rgb(first, second, third);
    if (r->kind == SOURCE_GREY) {
        const vec none = {0};
        const pixel_lanes grey = {first, none, none};
        return grey;
    }
    return r->kind == SOURCE_RGB565 ? from_rgb565(first | second << 8) : from_yuv(first, second, third, r->kind == SOURCE_VIDEO_YUV);
}
