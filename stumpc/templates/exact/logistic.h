/* ---- exp and log for a noisy-OR, so that no maths library is needed ---------------------- */

#define CERTAIN 36.0 /* the log-odds at which a view is certain */
#define LN2 0.6931471805599453

static double exponential(double x)
{
    double scale = 1, series = 1;
    int i;
    x = x < -CERTAIN ? -CERTAIN : x > CERTAIN ? CERTAIN : x;
    for (; x > LN2 / 2; x -= LN2)
        scale *= 2;
    for (; x < -LN2 / 2; x += LN2)
        scale /= 2;
    for (i = 14; i > 0; i--)
        series = 1 + series * x / i;
    return scale * series;
}

static double logarithm(double x)
{
    double doublings = 0, series = 0, z;
    int i;
    for (; x > 1.5; x /= 2)
        doublings++;
    for (; x < 0.75; x *= 2)
        doublings--;
    z = (x - 1) / (x + 1);
    for (i = 23; i > 0; i -= 2)
        series = 1.0 / i + series * z * z;
    return doublings * LN2 + 2 * z * series;
}
