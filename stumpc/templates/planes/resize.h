/* ---- Resizing ---------------------------------------------------------------------------- */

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
