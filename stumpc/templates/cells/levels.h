/* ---- The levels: which scales there are, and which windows each view tries at them ------- */

#define MAX_IMAGE_SIDE (1 << 20)
#define SMALLEST_PITCH (ONE / 4)
#define LARGEST_PITCH (ONE << 22)

/* Level n has the pitch of the scale factor to the power n. Negative levels enlarge. */
typedef struct {
    const forest_tables *forest;
    const subject *of;
    const picture *frame;
    const options_type *options;
    int64_t factor; /* in thousandths */
    int64_t pitch;
    int32_t level;
    int32_t goes_lower, goes_higher; /* do the options ask for sizes that no view has by default? */
} ladder;

/* Of windows, by their corners, or of cells. */
typedef struct {
    int32_t left, top, right, bottom;
} region;

static inline int is_empty(region r) { return r.left >= r.right || r.top >= r.bottom; }

static region joined(region a, region b)
{
    const region both = {smaller(a.left, b.left), smaller(a.top, b.top), larger(a.right, b.right), larger(a.bottom, b.bottom)};
    return is_empty(a) ? b : is_empty(b) ? a : both;
}

/* A length of the window's, in the frame's pixels. */
static inline int64_t enlarged(int64_t length, int64_t pitch) { return (length * pitch + (ONE << BOX_BITS) / 2) >> (16 + BOX_BITS); }

static int is_too_small(const options_type *options, int64_t width, int64_t height)
{
    return width < options->min_width || height < options->min_height;
}

static int is_too_large(const options_type *options, int64_t width, int64_t height)
{
    return exceeds(width, options->max_width) || exceeds(height, options->max_height);
}

/* A box that is asked for. */
static int has_wanted_size(const options_type *options, int64_t width, int64_t height)
{
    return options->nearest_size || !(is_too_small(options, width, height) || is_too_large(options, width, height));
}

static int64_t pitch_below(const ladder *l, int32_t steps)
{
    int64_t pitch = ONE;
    for (; steps; steps--)
        pitch = (1000 * pitch + l->factor / 2) / l->factor;
    return pitch;
}

/* Stands one step before the first level. */
static ladder open_ladder(const subject *of, const options_type *options)
{
    const forest_tables *forest = of->forests;
    const int64_t most = 1 << 22;
    ladder l = {forest, of, &of->frame, options, most, ONE, 0, 0, 0};
    int32_t i;
    if (options->scale_factor < (INTEGER ? most : most / 1000))
        l.factor = (int64_t)THOUSANDTHS(options->scale_factor);
    for (; l.pitch >= SMALLEST_PITCH; l.level--)
        l.pitch = (1000 * l.pitch + l.factor / 2) / l.factor;
    l.goes_lower = options->min_width > 0 || options->min_height > 0;
    l.goes_higher = options->max_width > 0 || options->max_height > 0;
    for (i = 0; i < forest->detector->views; i++) {
        const view_row *v = forest->views + i;
        l.goes_lower &= !is_too_small(options, enlarged(v->width, v->least_pitch), enlarged(v->height, v->least_pitch));
        l.goes_higher &= !is_too_large(options, enlarged(v->width, v->most_pitch), enlarged(v->height, v->most_pitch));
    }
    return l;
}

static int next_level(ladder *l)
{
    l->pitch = ++l->level <= 0 ? pitch_below(l, -l->level) : (l->pitch * l->factor + 500) / 1000;
    return l->pitch <= 2 * ONE * smaller(l->frame->width, l->frame->height);
}

/* The first and the end of the corners, in cells, that keep enough of a box in the frame. */
static void corners_along(const ladder *l, int32_t start, int32_t length, int32_t side, int32_t *first, int32_t *end)
{
    const int32_t bits = BOX_BITS + l->frame->cell_bits, half_cell = 1 << (bits - 1);
    const int32_t outside = length * l->forest->detector->overhang >> SCORE_BITS;
    const int32_t room = (int32_t)(side * (ONE << BOX_BITS) / l->pitch) + outside - length;
    *first = (half_cell - start - outside) >> bits;
    *end = room < 0 ? *first : ((room - start + half_cell) >> bits) + 1;
}

static inline void edges_of(const view_row *v, int32_t *edges)
{
    edges[LEFT] = v->left, edges[RIGHT] = v->left + v->width;
    edges[TOP] = v->top, edges[BOTTOM] = v->top + v->height;
}

static inline int32_t window_side(const detector_row *d) { return d->columns << (BOX_BITS + d->cell_bits); }

static int is_wanted_angle(const subject *of, const view_row *v, int32_t turn)
{
    const int32_t heading = of->heading + 90 * DEGREE * turn;
    return needs_heading(heading, of->forests->detector->own_angle, of->max_angle) &&
           ((!heading && !v->angle) || is_within(heading + v->angle, of->max_angle));
}

/* Boxes move, so a view is tried until a whole step beyond the options' sizes. */
static region windows_of(const ladder *l, const view_row *v, int32_t turn)
{
    const int64_t above = l->pitch * l->factor / 1000, below = l->pitch * 1000 / l->factor;
    region r = {0, 0, 0, 0};
    int32_t edges[4];
    if (!is_wanted_angle(l->of, v, turn) ||
        (l->pitch < v->least_pitch && !(l->goes_lower && l->pitch >= ONE / 2)) || (l->pitch > v->most_pitch && !l->goes_higher) ||
        (above < LARGEST_PITCH && is_too_small(l->options, enlarged(v->width, above), enlarged(v->height, above))) ||
        is_too_large(l->options, enlarged(v->width, below), enlarged(v->height, below)))
        return r;
    edges_of(v, edges);
    turn_edges(edges, window_side(l->forest->detector), turn);
    corners_along(l, edges[LEFT], edges[RIGHT] - edges[LEFT], l->frame->width, &r.left, &r.right);
    corners_along(l, edges[TOP], edges[BOTTOM] - edges[TOP], l->frame->height, &r.top, &r.bottom);
    return r;
}
