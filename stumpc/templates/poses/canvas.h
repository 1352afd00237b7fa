/* ---- A canvas: the frame, turned so that objects at one heading stand upright ------------ */

typedef struct {
    int32_t heading, width, height;
    int32_t frame_width, frame_height;
} canvas;

static canvas canvas_for(int32_t heading, int32_t width, int32_t height)
{
    const direction turn = direction_of(heading);
    const int64_t cosine = larger(turn.cosine, -turn.cosine), sine = larger(turn.sine, -turn.sine);
    const canvas c = {heading, (int32_t)((width * cosine + height * sine) >> UNIT_BITS),
                      (int32_t)((width * sine + height * cosine) >> UNIT_BITS), width, height};
    return c;
}

/* From the canvas to the frame. Both places have `bits` of fraction. */
static void unturn(const canvas *c, direction turn, int bits, int64_t *x, int64_t *y)
{
    const int64_t half = (int64_t)1 << (bits - 1), across = *x - c->width * half, down = *y - c->height * half;
    *x = c->frame_width * half + ((across * turn.cosine + down * turn.sine) >> UNIT_BITS);
    *y = c->frame_height * half + ((down * turn.cosine - across * turn.sine) >> UNIT_BITS);
}

#if defined(__GNUC__) && defined(__OPTIMIZE__) && !defined(__OPTIMIZE_SIZE__)
#define SPECIALISED __attribute__((always_inline))
#else
#define SPECIALISED
#endif

/* Only YUV has components that pixels share. */
HOT uint32_t component_at(const component *of, int32_t kind, int32_t x, int32_t y)
{
    if (kind == SOURCE_GREY || kind == SOURCE_RGB)
        return of->first[y * of->stride + x * of->step];
    return of->first[(y >> of->row_shift) * of->stride + (x >> of->shift) * of->step];
}

/* One pixel's grey, or else its three components, 20 bits apart so that they blend together. */
static inline SPECIALISED uint64_t packed_pixel(const pixel_source *from, int32_t kind, int in_colour, int32_t x, int32_t y)
{
    uint32_t a = component_at(from->components, kind, x, y), b, c;
    if (kind == SOURCE_GREY || (kind == SOURCE_FULL_YUV && !in_colour))
        return a;
    if (kind == SOURCE_VIDEO_YUV && !in_colour)
        return (uint32_t)(298 * smaller(larger((int32_t)a - 16, 0), 219) + 128) >> 8;
    b = component_at(from->components + 1, kind, x, y);
    if (kind == SOURCE_RGB565) {
        const uint32_t word = a | b << 8;
        a = 33 * (word >> 11) >> 2, b = 65 * (word >> 5 & 63) >> 4, c = 33 * (word & 31) >> 2;
    } else {
        c = component_at(from->components + 2, kind, x, y);
    }
    return in_colour ? a | b << 20 | (uint64_t)c << 40 : (9798 * a + 19235 * b + 3735 * c + 16384) >> 15;
}

static inline SPECIALISED void paint_rows(const canvas *c, pixel_source from, int32_t kind, int in_colour, uint8_t *to)
{
    const direction turn = direction_of(c->heading);
    const int32_t last_x = 16 * (from.width - 1), last_y = 16 * (from.height - 1), width = c->width;
    const int is_whole = c->heading % (90 * DEGREE) == 0;
    int32_t column, row;
    for (row = 0; row < c->height; row++) {
        int64_t x = 1 << 15, y = (2 * (int64_t)row + 1) << 15;
        unturn(c, turn, 16, &x, &y);
        for (column = 0; column < width; column++, x += turn.cosine, y -= turn.sine) {
            const int32_t far_across = (int32_t)((x + 2048) >> 12) - 8, far_down = (int32_t)((y + 2048) >> 12) - 8;
            const int32_t across = larger(smaller(far_across, last_x), 0), down = larger(smaller(far_down, last_y), 0);
            uint64_t pixel = packed_pixel(&from, kind, in_colour, across >> 4, down >> 4);
            if (!is_whole && across == far_across && down == far_down) { /* outside, the nearest pixel will do */
                const int32_t right = (across + 15) >> 4, bottom = (down + 15) >> 4;
                const uint32_t further = across & 15, lower = down & 15;
                const uint64_t above = (16 - further) * pixel + further * packed_pixel(&from, kind, in_colour, right, down >> 4);
                const uint64_t below = (16 - further) * packed_pixel(&from, kind, in_colour, across >> 4, bottom) +
                                       further * packed_pixel(&from, kind, in_colour, right, bottom);
                pixel = ((16 - lower) * above + lower * below + 0x800008000080) >> 8;
            }
            *to++ = (uint8_t)pixel;
            if (in_colour)
                *to++ = (uint8_t)(pixel >> 20), *to++ = (uint8_t)(pixel >> 40);
        }
    }
}

/* Fills the canvas with one byte a pixel, or three `in_colour`, and describes it. */
static pixel_source paint(const canvas *c, const pixel_source *from, int in_colour, uint8_t *to)
{
    const ptrdiff_t step = in_colour ? 3 : 1;
    pixel_source painted = *from;
    int32_t i;
    if (from->kind == SOURCE_GREY) /* the commonest kinds get loops of their own */
        paint_rows(c, *from, SOURCE_GREY, 0, to);
    else if (from->kind == SOURCE_RGB)
        paint_rows(c, *from, SOURCE_RGB, in_colour, to);
    else
        paint_rows(c, *from, from->kind, in_colour, to);
    painted.kind = !in_colour ? SOURCE_GREY : from->kind == SOURCE_RGB565 ? SOURCE_RGB : from->kind;
    painted.width = c->width, painted.height = c->height;
    for (i = 0; i < 3; i++) {
        const component each = {to + i % step, step * c->width, step, 0, 0};
        painted.components[i] = each;
    }
    return painted;
}

/* Moves what was found on the canvas into the frame. */
static void bring_back(const canvas *c, finding *found, int32_t count)
{
    const direction turn = direction_of(c->heading);
    int32_t i;
    for (; count; count--, found++) {
        int64_t x = 128 * (2 * (int64_t)found->x + found->width), y = 128 * (2 * (int64_t)found->y + found->height);
        unturn(c, turn, 8, &x, &y);
        found->x = (int32_t)((x - 128 * (found->width - 1)) >> 8);
        found->y = (int32_t)((y - 128 * (found->height - 1)) >> 8);
        found->angle = wrapped(found->angle + c->heading);
        found->box_angle = wrapped(found->box_angle + c->heading);
        for (i = 0; i < LANDMARKS; i++) {
            x = found->points[i][0], y = found->points[i][1];
            unturn(c, turn, POINT_BITS, &x, &y);
            found->points[i][0] = (int32_t)x, found->points[i][1] = (int32_t)y;
        }
    }
}
