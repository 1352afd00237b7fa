/* ---- The link, from scores to chances or values ------------------------------------------ */

#if NARROW_DOUBLE
HOT double exponential(double x) { return exp(x); }
#else
/* With no branch and no maths library, so that loops over it become vectors. */
HOT double exponential(double x)
{
    const double shift = 6755399441055744.0; /* adding it rounds to a whole number, in the low bits */
    const double above = x > -708 ? x : -708, within = above < 709 ? above : 709;
    const double shifted = within * 1.4426950408889634 + shift;
    double power, r, series;
    uint64_t bits;
    memcpy(&bits, &shifted, sizeof bits);
    r = (double)((int32_t)(bits & 0xfff) - 2 * (int32_t)(bits & 0x800));
    r = within - r * 0.693147180369123816490 - r * 1.90821492927058770002e-10;
    series = 1.0 / 40320 + r * (1.0 / 362880 + r * (1.0 / 3628800 + r * (1.0 / 39916800 + r * (1.0 / 479001600))));
    series = 1.0 / 24 + r * (1.0 / 120 + r * (1.0 / 720 + r * (1.0 / 5040 + r * series)));
    series = 1 + r * (1 + r * (1.0 / 2 + r * (1.0 / 6 + r * series)));
    bits = (bits + 1023) << 52;
    memcpy(&power, &bits, sizeof power);
    return power * series;
}
#endif

#if LINK_SOFTPLUS
HOT double softplus(double x)
{
    const double small = exponential(x > 0 ? -x : x), z = small / (2 + small);
    double series = 0;
    int i;
    for (i = 33; i > 0; i -= 2)
        series = 1.0 / i + series * z * z;
    return (x > 0 ? x : 0) + 2 * z * series;
}
#endif

HOT double link_one(double x)
{
#if LINK_SIGMOID
    return 1 / (1 + exponential(-x));
#elif LINK_EXP
    return exponential(x);
#elif LINK_SOFTPLUS
    return softplus(x);
#elif LINK_SQUARE
    return x * (x < 0 ? -x : x);
#else
    return x;
#endif
}
