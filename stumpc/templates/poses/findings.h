/* ---- Findings: objects with their angles and landmarks ----------------------------------- */

#define POINT_BITS 6 /* of fraction, in a landmark */

/* Until it is placed, the box is the object's own: it is still to be turned by `box_angle`. */
typedef struct {
    score_type score, total;
    int32_t x, y, width, height;
    int32_t neighbors, view, label, angle, box_angle;
    int32_t points[LANDMARKS ? LANDMARKS : 1][2];
#if HAS_SECOND_STAGE
    pose at; /* of its next crop */
#endif
} finding;

/* In 256ths: how much two findings may share of their union, of the smaller, and if their labels differ. */
typedef struct {
    int32_t overlap, cover, rivals;
} overlap_limits;

static inline int64_t common_length(int32_t a, int32_t a_length, int32_t b, int32_t b_length)
{
    return larger(smaller(a + a_length, b + b_length) - larger(a, b), 0);
}

static inline int overlaps_too_much(const overlap_limits *most, int is_alike, int64_t shared, int64_t a, int64_t b)
{
    if (!is_alike)
        return 256 * shared > most->rivals * (a + b - shared);
    return 256 * shared > most->overlap * (a + b - shared) || 256 * shared > most->cover * (a < b ? a : b);
}

/* The extent of an ellipse of these axes, along the first, once it is turned. */
static int32_t extent(int32_t along, int32_t across, direction turn)
{
    const int64_t a = (int64_t)along * turn.cosine / 256, b = (int64_t)across * turn.sine / 256;
    return larger((int32_t)((whole_root((uint64_t)(a * a + b * b)) + 128) >> 8), 1);
}

/* Makes each box that of the turned object, cut at the frame's edges. Drops those whose centres
 * are outside the frame, and returns how many are left. */
static int32_t place_findings(finding *found, int32_t count, int32_t width, int32_t height)
{
    int32_t kept = 0, i;
    for (i = 0; i < count; i++) {
        finding f = found[i];
        const int32_t twice_x = 2 * f.x + f.width, twice_y = 2 * f.y + f.height;
        const direction turn = direction_of(f.box_angle);
        const int32_t across = f.box_angle ? extent(f.width, f.height, turn) : f.width;
        const int32_t down = f.box_angle ? extent(f.height, f.width, turn) : f.height;
        if (twice_x <= 0 || twice_x >= 2 * width || twice_y <= 0 || twice_y >= 2 * height)
            continue;
        f.x = larger(twice_x - across, 0) / 2;
        f.y = larger(twice_y - down, 0) / 2;
        f.width = smaller((twice_x + across) / 2, width) - f.x;
        f.height = smaller((twice_y + down) / 2, height) - f.y;
        found[kept++] = f;
    }
    return kept;
}

/* Keeps the surest of the findings that overlap, the surest first, and returns how many. */
static int32_t keep_surest(finding *found, int32_t count, const overlap_limits *most)
{
    int32_t kept, i;
    for (kept = 0; kept < count; kept++) {
        int32_t surest = kept, left = kept + 1;
        finding best;
        for (i = kept + 1; i < count; i++)
            surest = found[i].score > found[surest].score ? i : surest;
        best = found[surest];
        found[surest] = found[kept];
        found[kept] = best;
        for (i = kept + 1; i < count; i++) {
            const finding *f = found + i;
            const int64_t shared = common_length(best.x, best.width, f->x, f->width) *
                                   common_length(best.y, best.height, f->y, f->height);
            if (!overlaps_too_much(most, f->label == best.label, shared, (int64_t)best.width * best.height,
                                   (int64_t)f->width * f->height))
                found[left++] = *f;
        }
        count = left;
    }
    return count;
}
