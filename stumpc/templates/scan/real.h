/* ---- The scan's arithmetic, in OpenCV's floating point ----------------------------------- */

typedef double score_type;
typedef double ratio_type;  /* a scale factor, or the tolerance of grouping */
typedef double factor_type; /* a product of scale factors */
typedef float scale_type;   /* such a product, as a level uses it */
typedef double pitch_type;  /* source pixels for each resized one */

#define SCORE_ONE 1
#define SCALE_ONE 1
#define MIN_SCALE_FACTOR 1.001
#define TENTH_MORE 1.1
#define GROUP_EPS 0.2

/* To the nearest whole number, ties to even. */
static inline int32_t nearest(double value)
{
    const double most = 2147483646.0, held = value > most ? most : value < -most ? -most : value;
    const int32_t below = (int32_t)held - (held < (int32_t)held);
    const double rest = held - below;
    return below + ((rest > 0.5) | ((rest == 0.5) & below));
}

static inline factor_type next_factor(factor_type factor, ratio_type by) { return factor * by; }
static inline int32_t grown(int32_t length, factor_type factor) { return nearest(length * factor); }
static inline int32_t share_of(int32_t length, ratio_type eps) { return nearest(length * eps); }

static inline int32_t scaled(int32_t length, scale_type scale)
{
    const float product = (float)length * scale;
    return nearest(product);
}

static inline int32_t shrunk(int32_t length, scale_type scale)
{
    const float quotient = (float)length / scale;
    return nearest(quotient);
}

static inline pitch_type pitch_of(int32_t source, int32_t resized)
{
    return 1 / ((double)resized / source);
}

static inline int32_t half_pitch(pitch_type pitch) { return (int32_t)(0.5 * pitch + 1e-9); }

/* Where a resized pixel lies in the source, in 256ths of a pixel, as INTER_LINEAR_EXACT. */
static inline int32_t fine_place(int32_t index, pitch_type pitch, int32_t source)
{
    const volatile double centre = pitch * (index + 0.5); /* never fused with the subtraction */
    const double place = centre - 0.5;
    /* Doubles this large are whole, so adding one rounds to 256ths, ties to even. */
    const volatile double rounded = 256 * (place < source ? place : source) + 6755399441055744.0;
    return smaller((int32_t)(rounded - 6755399441055744.0), 256 * (source - 1));
}

static inline int32_t mean_of(int64_t total, int32_t count)
{
    const float share = 1.0f / (float)count, mean = (float)total * share;
    return nearest(mean);
}

/* How far apart the edges of two boxes of a group may be. */
static inline int64_t reach_of(int32_t width, int32_t height, ratio_type eps)
{
    const double reach = eps * ((double)width + height) * 0.5;
    return !(reach >= 0) ? -1 : (int64_t)(reach < 1e12 ? reach : 1e12);
}
