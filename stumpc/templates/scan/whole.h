/* ---- The scan's arithmetic, in whole numbers --------------------------------------------- */

typedef int64_t score_type;
typedef int32_t ratio_type;               /* in thousandths */
typedef uint64_t factor_type, scale_type; /* in units of 2^-32 */
typedef struct {
    int32_t source, resized;
} pitch_type;

#define SCORE_ONE ((score_type)1 << TOTAL_BITS)
#define SCALE_ONE ((factor_type)1 << 32)
#define MIN_SCALE_FACTOR 1001
#define TENTH_MORE 1100
#define GROUP_EPS 200

/* The nearest whole quotient, ties to even. */
static int32_t nearest_quotient(uint64_t dividend, uint64_t divisor)
{
    const uint64_t below = dividend / divisor, twice_rest = 2 * (dividend - below * divisor);
    return below < INT32_MAX ? (int32_t)(below + (twice_rest + (below & 1) > divisor)) : INT32_MAX;
}

static factor_type next_factor(factor_type factor, ratio_type by)
{
    const factor_type too_large = SCALE_ONE << 21, times = (factor_type)by;
    if (factor / 1000 > too_large / times)
        return too_large;
    return factor / 1000 * times + (factor % 1000 * times + 500) / 1000;
}

/* Rounding to 16 bits of fraction first lets 5 * 1.1 be the tie that it is. */
static int32_t scaled(int32_t length, scale_type scale)
{
    const uint64_t times = (uint32_t)length;
    return nearest_quotient(times * (scale >> 16) + ((times * (scale & 0xffff) + 0x8000) >> 16), 65536);
}

static int32_t grown(int32_t length, factor_type factor) { return scaled(length, factor); }

static int32_t shrunk(int32_t length, scale_type scale)
{
    return nearest_quotient((uint32_t)length * SCALE_ONE, scale);
}

static int32_t share_of(int32_t length, ratio_type eps)
{
    return nearest_quotient((uint64_t)length * (uint64_t)eps, 1000);
}

static pitch_type pitch_of(int32_t source, int32_t resized)
{
    const pitch_type pitch = {source, resized};
    return pitch;
}

static inline int32_t half_pitch(pitch_type pitch) { return pitch.source / pitch.resized / 2; }

/* Where a resized pixel lies in the source, in 256ths of a pixel. */
static int32_t fine_place(int32_t index, pitch_type pitch, int32_t source)
{
    const int64_t halves = (2 * (int64_t)index + 1) * pitch.source - pitch.resized;
    return smaller(nearest_quotient(128 * (uint64_t)halves, (uint64_t)pitch.resized), 256 * (source - 1));
}

static int32_t mean_of(int64_t total, int32_t count)
{
    return nearest_quotient((uint64_t)total, (uint64_t)count);
}

/* How far apart the edges of two boxes of a group may be. */
static int64_t reach_of(int32_t width, int32_t height, ratio_type eps)
{
    return (int64_t)((uint64_t)eps * (uint64_t)(width + height) / 2000);
}
