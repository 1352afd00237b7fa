/* The results are decisions, path lengths or scores, as the purpose says. */
static inline void report(void *results, size_t i, int why, int yes, const verdict *found)
{
    if (why == TO_DECIDE)
        ((uint8_t *)results)[i] = (uint8_t)yes;
    else if (why == TO_COUNT)
        ((int64_t *)results)[i] = found->tests;
    else
        ((double *)results)[i] = found->total - found->bar;
}
