/* ---- Crops: where a proposal lies, and its cells there ----------------------------------- */

#define SCALE_BITS 10 /* of fraction, in the change of a crop's size */
#define LARGEST_STEP (ONE << 14)
#define FURTHEST (ONE << 22)

static inline pose held_pose(int64_t x, int64_t y, int64_t u, int64_t v)
{
    const pose at = {held(x, FURTHEST), held(y, FURTHEST), held(u, LARGEST_STEP), held(v, LARGEST_STEP)};
    return at;
}

static inline int is_stretched(const stage_row *stage) { return !HAS_TURNED_CROPS || stage->stretched; }

static pose first_pose(const forest_tables *forest, const stage_row *stage, const hit *group)
{
    const step_row *step = forest->steps + stage->first_step;
    const int64_t x = (2 * (int64_t)group->x + group->width) * (ONE / 2), y = (2 * (int64_t)group->y + group->height) * (ONE / 2);
    direction d = view_of(forest, group)->leaning;
    int64_t pitch;
    int32_t turn;
    if (is_stretched(stage))
        return held_pose(x, y, group->width * (ONE << BOX_BITS) / step->width, group->height * (ONE << BOX_BITS) / step->height);
    pitch = (whole_root((uint64_t)area_of(group) << 16) << (8 + BOX_BITS)) / step->width;
    for (turn = group->view / forest->detector->views; turn; turn--) {
        const direction turned = {-d.sine, d.cosine};
        d = turned;
    }
    return held_pose(x, y, pitch * d.cosine >> UNIT_BITS, -pitch * d.sine >> UNIT_BITS);
}

/* The pose with its centre moved by so much, in the crop's own axes. */
static pose moved(const stage_row *stage, pose at, int64_t dx, int64_t dy)
{
    if (is_stretched(stage))
        return held_pose(at.x + (at.u * dx >> BOX_BITS), at.y + (at.v * dy >> BOX_BITS), at.u, at.v);
    return held_pose(at.x + ((at.u * dx - at.v * dy) >> BOX_BITS), at.y + ((at.v * dx + at.u * dy) >> BOX_BITS), at.u, at.v);
}

/* `change` holds the totals of a box regression. */
static pose corrected(const stage_row *stage, pose at, const int32_t *change)
{
    const int64_t one = 1 << SCALE_BITS, a = one + held(change[2], one / 2), b = held(change[3], one / 2);
    at = moved(stage, at, change[0], change[1]);
    if (is_stretched(stage))
        return held_pose(at.x, at.y, at.u * a >> SCALE_BITS, at.v * (one + b) >> SCALE_BITS);
    return held_pose(at.x, at.y, (at.u * a - at.v * b) >> SCALE_BITS, (at.v * a + at.u * b) >> SCALE_BITS);
}

static void open_crop(channel_maker *maker, const picture *frame, const stage_row *stage, const step_row *step, pose at)
{
    const grid upright = {at.x - at.u * (step->columns << step->cell_bits >> 1), at.y - at.v * (step->rows << step->cell_bits >> 1),
                          at.u, at.v};
    if (is_stretched(stage))
        open_channels(maker, frame, upright, step->columns, step->cell_bits);
#if HAS_TURNED_CROPS
    else
        open_turned_channels(maker, frame, at, step->columns, step->rows, step->cell_bits);
#endif
}

/* Writes the crop that is open, by way of a row of the tile. */
static void copy_crop(channel_maker *maker, const step_row *step, uint8_t *row, uint8_t *to)
{
    const int32_t channels = maker->from->colour ? RED + 1 : BLUE, columns = step->columns;
    const int32_t block = VECTOR_BYTES ? 16 : 1;
    int32_t channel, x, y;
    for (y = 0; y < step->rows; y++) {
        make_cells(maker, row);
        for (channel = 0; channel < channels; channel++, to += columns)
            for (x = 0; x < columns; x += block)
                memcpy(to + x, row + channel * TILE_STRIDE + x, (size_t)block);
    }
    *to = 0;
}

#if HAS_MIRRORED_CROPS
static void mirror_crops(const step_row *step, int32_t channels, const uint8_t *from, uint8_t *to)
{
    int32_t channel, x, y;
    for (y = 0; y < step->rows; y++) {
        for (channel = 0; channel < channels; channel++) {
            const int32_t twin = channel > BIN_0 && channel < BLUE ? BIN_0 + BLUE - channel : channel;
            for (x = step->columns - 1; x >= 0; x--, to += ROW_WINDOWS)
                memcpy(to, from + ((y * channels + twin) * step->columns + x) * ROW_WINDOWS, ROW_WINDOWS);
        }
    }
    memset(to, 0, ROW_WINDOWS);
}
#endif

/* Fills the batch with the crops of the live proposals. */
static void cut_crops(const picture *frame, const stage_row *stage, const step_row *step, const finding *found, window_set live,
                      scan_memory *memory)
{
    const int32_t channels = frame->colour ? RED + 1 : BLUE;
    crop_batch *batch = &memory->crops;
#if VECTOR_BYTES
    const int32_t bytes = 16 * (step->rows * channels * step->columns / 16 + 1), stride = bytes + CROP_GAP;
    int32_t blocks[VECTOR_BYTES], i;
    for (i = 0; i < VECTOR_BYTES; i++)
        blocks[i] = first_window(live) * stride; /* the other lanes repeat a crop that is there */
    for (; live; live &= live - 1) {
        i = first_window(live);
        blocks[i % 16 * (VECTOR_BYTES / 16) + i / 16] = i * stride;
        open_crop(&memory->maker, frame, stage, step, found[i].at);
        copy_crop(&memory->maker, step, memory->cells[0], batch->apart + i * stride);
    }
    for (i = 0; i < bytes; i += 16)
        transpose(batch->apart + i, blocks, 16, batch->cells[0] + i * VECTOR_BYTES, VECTOR_BYTES);
#else
    open_crop(&memory->maker, frame, stage, step, found->at);
    copy_crop(&memory->maker, step, memory->cells[0], batch->cells[0]);
#endif
#if HAS_MIRRORED_CROPS
    if (step->mirrored)
        mirror_crops(step, channels, batch->cells[0], batch->cells[1]);
#endif
    (void)channels, (void)live;
}
