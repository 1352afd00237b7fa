static inline int32_t smaller(int32_t a, int32_t b) { return a < b ? a : b; }
static inline int32_t larger(int32_t a, int32_t b) { return a > b ? a : b; }
static inline int32_t parts_of(int32_t total, int32_t size) { return (total + size - 1) / size; }

/* To the nearest whole number, ties to even. */
static int32_t nearest(double value)
{
    const double limit = 2147483646.0, held = value > limit ? limit : value < -limit ? -limit : value;
    const int32_t below = (int32_t)held - (held < (int32_t)held);
    const double rest = held - below;
    return below + (rest > 0.5 || (rest == 0.5 && (below & 1)));
}
