/* ---- A frame, made ready for scanning in the caller's memory ----------------------------- */

/* A square window finds objects a quarter turn further round if its taps are turned. That costs
 * less than a turned frame, since the channels are made only once. */
typedef struct {
    picture frame;
    int32_t heading, max_angle; /* of a canvas; and the most degrees that are asked for */
    int32_t turns;              /* 1, or 4 */
    forest_tables forests[4];   /* for each quarter turn */
} subject;

/* A row of a tile holds each channel, and then one of zeros for the tests of a single cell. */
#define ROW_BYTES ((CHANNELS + 1) * TILE_STRIDE)
#define SUBJECT_HEAD ((sizeof(subject) + 63) / 64 * 64)

static size_t turned_tap_bytes(const detector_row *d, int32_t max_angle)
{
    const size_t bytes = 3 * sizeof(tap_type) * (size_t)(d->tap_count + d->feature_taps);
    return d->makes_quarter_turns && max_angle > d->own_angle && max_angle > 45 ? (bytes + 64) / 64 * 64 : 0;
}

/* The channel that a quarter turn makes of this one. */
static inline uint32_t crossed(uint32_t channel) { return channel - BIN_0 < 3 ? channel + 3 : channel - BIN_0 < 6 ? channel - 3 : channel; }

static tap_type *turn_taps(const tap_type *from, int32_t count, uint32_t side, tap_type *to)
{
    for (; count; count--, from++) {
        const uint32_t y = *from / ROW_BYTES, channel = *from % ROW_BYTES / TILE_STRIDE, x = *from % TILE_STRIDE;
        *to++ = channel == CHANNELS ? *from : (tap_type)((side - 1 - x) * ROW_BYTES + crossed(channel) * TILE_STRIDE + y);
    }
    return to;
}

/* The edges of a box in a square window of this side, after so many quarter turns. */
enum { LEFT, TOP, RIGHT, BOTTOM };

static void turn_edges(int32_t *edges, int32_t side, int32_t turns)
{
    for (; turns; turns--) {
        const int32_t left = edges[LEFT];
        edges[LEFT] = edges[TOP], edges[TOP] = side - edges[RIGHT];
        edges[RIGHT] = edges[BOTTOM], edges[BOTTOM] = side - left;
    }
}

static uint64_t size_picture(picture *p, const forest_tables *forest, int32_t width, int32_t height, uint8_t *octaves)
{
    p->width = larger(width, 1);
    p->height = larger(height, 1);
    p->cell_bits = forest->detector->cell_bits;
    p->colour = forest->detector->colour;
    return place_octaves(p, octaves);
}

/* At any alignment. */
static uint64_t subject_bytes(const forest_tables *forest, int32_t width, int32_t height, int32_t max_angle)
{
    picture unplaced;
    return 64 + SUBJECT_HEAD + turned_tap_bytes(forest->detector, max_angle) + size_picture(&unplaced, forest, width, height, NULL);
}

static const subject *open_subject(const forest_tables *forest, const pixel_source *source, int32_t heading,
                                   int32_t max_angle, void *memory)
{
    const detector_row *d = forest->detector;
    const size_t tap_bytes = turned_tap_bytes(d, max_angle);
    subject *s = (subject *)aligned(memory);
    tap_type *taps = (tap_type *)(void *)((uint8_t *)s + SUBJECT_HEAD);
    int32_t turn;
    size_picture(&s->frame, forest, source->width, source->height, (uint8_t *)taps + tap_bytes);
    make_octaves(&s->frame, source, d->stretches_tones);
    s->heading = heading, s->max_angle = max_angle, s->turns = tap_bytes ? 4 : 1;
    s->forests[0] = *forest;
    for (turn = 1; turn < s->turns; turn++) {
        forest_tables *turned = s->forests + turn;
        *turned = turned[-1];
        turned->taps = taps, taps = turn_taps(turned[-1].taps, d->tap_count, (uint32_t)d->columns, taps);
        turned->features = taps, taps = turn_taps(turned[-1].features, d->feature_taps, (uint32_t)d->columns, taps);
    }
    return s;
}
