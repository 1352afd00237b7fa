/* ---- Angles, in whole numbers. They run anticlockwise. ----------------------------------- */

#define DEGREE 64
#define UNIT_BITS 16  /* of fraction, in a cosine or a sine */
#define ANY_ANGLE (-1) /* as the most that is asked for: whatever one scan finds */
#define ANGLE_SLACK (15 * DEGREE)

typedef struct {
    int32_t cosine, sine;
} direction;

/* From over -180 degrees up to 180. */
static inline int32_t wrapped(int32_t angle) { return 180 * DEGREE - (900 * DEGREE - angle) % (360 * DEGREE); }
static inline int32_t lean_of(int32_t angle) { return larger(wrapped(angle), -wrapped(angle)); }

/* An angle is known only roughly, so a little more than `most` degrees passes. */
static inline int is_within(int32_t angle, int32_t most) { return most < 0 || lean_of(angle) < most * DEGREE + ANGLE_SLACK; }

/* CORDIC: the angles whose tangents are 1, 1/2, 1/4 and so on, in 1024ths of a DEGREE. */
#define CORDIC_STEPS 20
static const int32_t ARC_TANGENTS[CORDIC_STEPS] = {
    2949120, 1740967, 919879, 466945, 234379, 117304, 58666, 29335, 14668, 7334,
    3667, 1833, 917, 458, 229, 115, 57, 29, 14, 7};

/* Turns (x, y) by one step, either way, and returns that step's angle. */
static inline int32_t cordic_step(int64_t *x, int64_t *y, int32_t step, int is_forward)
{
    const int64_t dx = *y >> step, dy = *x >> step;
    *x -= is_forward ? dx : -dx;
    *y += is_forward ? dy : -dy;
    return is_forward ? ARC_TANGENTS[step] : -ARC_TANGENTS[step];
}

/* Exact at every quarter turn. */
static direction direction_of(int32_t angle)
{
    const int32_t whole = wrapped(angle) + 360 * DEGREE;
    int32_t rest = whole % (90 * DEGREE) * 1024, i;
    int64_t x = 652032874, y = 0; /* 2^30, over the growth of all the steps */
    direction d = {1 << UNIT_BITS, 0};
    if (rest) {
        for (i = 0; i < CORDIC_STEPS; i++)
            rest -= cordic_step(&x, &y, i, rest >= 0);
        d.cosine = (int32_t)((x + 8192) >> 14), d.sine = (int32_t)((y + 8192) >> 14);
    }
    for (i = whole / (90 * DEGREE); i; i--) {
        const direction turned = {-d.sine, d.cosine};
        d = turned;
    }
    return d;
}

static inline int32_t angle_of(int64_t x, int64_t y)
{
    int32_t angle = x < 0 ? 180 * DEGREE * 1024 : 0, i;
    y *= x < 0 ? -1024 : 1024;
    x *= x < 0 ? -1024 : 1024;
    for (i = 0; i < CORDIC_STEPS; i++)
        angle -= cordic_step(&x, &y, i, y < 0);
    return wrapped((angle + 512) >> 10);
}

/* Rounded down. */
static int64_t whole_root(uint64_t square)
{
    uint64_t root = 0, bit;
    for (bit = (uint64_t)1 << 31; bit; bit >>= 1)
        root |= (root | bit) * (root | bit) <= square ? bit : 0;
    return (int64_t)root;
}

/* A model whose one scan covers `own` degrees each way covers all in scans this far apart. */
static inline int32_t heading_count(int32_t own) { return 4 * parts_of(45, own); }

/* Is a scan at this heading needed, to cover `most` degrees each way? */
static inline int needs_heading(int32_t heading, int32_t own, int32_t most)
{
    return !heading || (most > own && lean_of(heading) - 180 * DEGREE / heading_count(own) < most * DEGREE);
}

/* Sets the next heading that a frame is scanned at, or returns 0. *index starts at 0, which is upright.
 * A scan that makes its own quarter turns needs only the headings within 45 degrees. */
static int next_heading(int32_t own, int32_t most, int makes_quarter_turns, int32_t *index, int32_t *heading)
{
    while (*index < heading_count(own)) {
        *heading = wrapped((*index)++ * 360 * DEGREE / heading_count(own));
        if (needs_heading(*heading, own, most) && (!makes_quarter_turns || (*heading > -45 * DEGREE && *heading <= 45 * DEGREE)))
            return 1;
    }
    return 0;
}
