static inline int32_t smaller(int32_t a, int32_t b) { return a < b ? a : b; }
static inline int32_t larger(int32_t a, int32_t b) { return a > b ? a : b; }
static inline int32_t parts_of(int32_t total, int32_t size) { return (total + size - 1) / size; }

/* To the nearest whole number, ties to even. */
static inline int32_t nearest(double value)
{
    const double most = 2147483646.0, held = value > most ? most : value < -most ? -most : value;
    const int32_t below = (int32_t)held - (held < (int32_t)held);
    const double rest = held - below;
    return below + ((rest > 0.5) | ((rest == 0.5) & below));
}
