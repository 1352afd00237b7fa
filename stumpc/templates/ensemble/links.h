/* ---- The link, from scores to chances or values --------------------------------------------
 *
 * Each step is a plain loop with one choice at most, which compilers turn into vectors.
 */

#if NARROW_DOUBLE
HOT void exponentials(double *restrict values, int count)
{
    while (count--)
        values[count] = exp(values[count]);
}
#else
/* It needs no maths library. */
HOT void exponentials(double *restrict values, int count)
{
    const double shift = 6755399441055744.0; /* adding it rounds to a whole number, in the low bits */
    int i;
    for (i = 0; i < count; i++)
        values[i] = values[i] > -708 ? values[i] : -708;
    for (i = 0; i < count; i++)
        values[i] = values[i] < 709 ? values[i] : 709;
    for (i = 0; i < count; i++) {
        double doublings = values[i] * 1.4426950408889634 + shift, power, r, series;
        uint64_t bits;
        memcpy(&bits, &doublings, sizeof bits);
        bits &= ~(uint64_t)0 >> 1; /* or the x87 would keep the fraction */
        memcpy(&doublings, &bits, sizeof bits);
        doublings -= shift;
        r = values[i] - doublings * 0.693147180369123816490 - doublings * 1.90821492927058770002e-10;
        series = 1.0 / 40320 + r * (1.0 / 362880 + r * (1.0 / 3628800 + r * (1.0 / 39916800 + r * (1.0 / 479001600))));
        series = 1.0 / 24 + r * (1.0 / 120 + r * (1.0 / 720 + r * (1.0 / 5040 + r * series)));
        series = 1 + r * (1 + r * (1.0 / 2 + r * (1.0 / 6 + r * series)));
        bits = (bits + 1023) << 52;
        memcpy(&power, &bits, sizeof power);
        values[i] = power * series;
    }
}
#endif

#if LINK_SOFTPLUS
HOT double softplus(double x)
{
    double small = x > 0 ? -x : x, series = 0, z;
    int i;
    exponentials(&small, 1);
    z = small / (2 + small);
    for (i = 33; i > 0; i -= 2)
        series = 1.0 / i + series * z * z;
    return (x > 0 ? x : 0) + 2 * z * series;
}
#endif

/* Output k of lane j is scores[k * lanes + j], and best[j] is the highest of that lane. */
HOT void apply_link(double *restrict scores, int lanes, const double *restrict best)
{
    const int count = OUTPUT_COUNT * lanes;
    int i, j;
#if LINK_SOFTMAX
    double sum[8] = {0};
    for (i = 0; i < count; i += lanes)
        for (j = 0; j < lanes; j++)
            scores[i + j] = LINK_SCALE * (scores[i + j] - best[j]);
    exponentials(scores, count);
    for (i = 0; i < count; i += lanes)
        for (j = 0; j < lanes; j++)
            sum[j] += scores[i + j];
    for (i = 0; i < count; i += lanes)
        for (j = 0; j < lanes; j++)
            scores[i + j] /= sum[j];
#else
    (void)best, (void)j;
    for (i = 0; i < count; i++)
        scores[i] *= LINK_SIGMOID ? -LINK_SCALE : LINK_SCALE;
#endif
#if LINK_SIGMOID
    exponentials(scores, count);
    for (i = 0; i < count; i++)
        scores[i] = 1 / (1 + scores[i]);
#elif LINK_EXP
    exponentials(scores, count);
#elif LINK_SOFTPLUS
    for (i = 0; i < count; i++)
        scores[i] = softplus(scores[i]);
#elif LINK_SQUARE
    for (i = 0; i < count; i++)
        scores[i] *= scores[i] < 0 ? -scores[i] : scores[i];
#elif LINK_SORTED
    for (i = lanes; i < count; i++) {
        const double value = scores[i];
        for (j = i; j >= lanes && scores[j - lanes] > value; j -= lanes)
            scores[j] = scores[j - lanes];
        scores[j] = value;
    }
#endif
}
