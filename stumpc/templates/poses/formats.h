/* ---- Where each pixel format keeps its components ---------------------------------------- */

typedef struct {
    uint8_t kind;
    uint8_t components[3][5]; /* the plane, the first byte, the step, and the shifts of x and y */
} layout;

/* In the order of the header's formats. */
static const layout LAYOUTS[] = {
    {SOURCE_GREY, {{0, 0, 1, 0, 0}, {0, 0, 1, 0, 0}, {0, 0, 1, 0, 0}}},
    {SOURCE_RGB, {{0, 0, 3, 0, 0}, {0, 1, 3, 0, 0}, {0, 2, 3, 0, 0}}},
    {SOURCE_RGB, {{0, 2, 3, 0, 0}, {0, 1, 3, 0, 0}, {0, 0, 3, 0, 0}}},
    {SOURCE_RGB, {{0, 0, 4, 0, 0}, {0, 1, 4, 0, 0}, {0, 2, 4, 0, 0}}},
    {SOURCE_RGB, {{0, 2, 4, 0, 0}, {0, 1, 4, 0, 0}, {0, 0, 4, 0, 0}}},
    {SOURCE_RGB565, {{0, 0, 2, 0, 0}, {0, 1, 2, 0, 0}, {0, 1, 2, 0, 0}}},
    {SOURCE_RGB565, {{0, 1, 2, 0, 0}, {0, 0, 2, 0, 0}, {0, 0, 2, 0, 0}}},
    {SOURCE_VIDEO_YUV, {{0, 0, 2, 0, 0}, {0, 1, 4, 1, 0}, {0, 3, 4, 1, 0}}},
    {SOURCE_VIDEO_YUV, {{0, 1, 2, 0, 0}, {0, 0, 4, 1, 0}, {0, 2, 4, 1, 0}}},
    {SOURCE_VIDEO_YUV, {{0, 0, 1, 0, 0}, {1, 0, 2, 1, 1}, {1, 1, 2, 1, 1}}},
    {SOURCE_VIDEO_YUV, {{0, 0, 1, 0, 0}, {1, 1, 2, 1, 1}, {1, 0, 2, 1, 1}}},
    {SOURCE_VIDEO_YUV, {{0, 0, 1, 0, 0}, {1, 0, 1, 1, 1}, {2, 0, 1, 1, 1}}}
};

/* Returns 0 if the format is unknown, a side is out of range, or a plane is missing. */
static int describe_source(const frame_type *frame, pixel_source *source)
{
    const size_t format = (size_t)frame->format;
    int i;
    if (format >= sizeof LAYOUTS / sizeof *LAYOUTS || (uint32_t)frame->width > MAX_IMAGE_SIDE ||
        (uint32_t)frame->height > MAX_IMAGE_SIDE)
        return 0;
    source->kind = LAYOUTS[format].kind == SOURCE_VIDEO_YUV && frame->full_range ? (int)SOURCE_FULL_YUV : LAYOUTS[format].kind;
    source->width = frame->width, source->height = frame->height;
    for (i = 0; i < 3; i++) {
        const uint8_t *at = LAYOUTS[format].components[i];
        component *each = source->components + i;
        if (!frame->planes[at[0]])
            return 0;
        each->first = frame->planes[at[0]] + at[1], each->stride = frame->strides[at[0]];
        each->step = at[2], each->shift = at[3], each->row_shift = at[4];
    }
    return 1;
}
