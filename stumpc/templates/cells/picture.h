/* ---- A frame, made ready for scanning in the caller's memory ----------------------------- */

static uint64_t size_picture(picture *p, const forest_tables *forest, int32_t width, int32_t height, uint8_t *octaves)
{
    p->width = larger(width, 1);
    p->height = larger(height, 1);
    p->cell_bits = forest->detector->cell_bits;
    p->colour = forest->detector->colour;
    return place_octaves(p, octaves);
}

#define PICTURE_HEAD ((sizeof(picture) + 63) / 64 * 64)

/* At any alignment. */
static uint64_t picture_bytes(const forest_tables *forest, int32_t width, int32_t height)
{
    picture unplaced;
    return 64 + PICTURE_HEAD + size_picture(&unplaced, forest, width, height, NULL);
}

static const picture *open_picture(const forest_tables *forest, const pixel_source *source, void *memory)
{
    picture *p = (picture *)aligned(memory);
    size_picture(p, forest, source->width, source->height, (uint8_t *)p + PICTURE_HEAD);
    make_octaves(p, source);
    return p;
}
