/* ---- The filter's remembered samples, as spectra: [block of frequencies][slot][plane] ---- */

typedef struct {
    float re[BLOCK], im[BLOCK];
} complex_block;

/* Other spectra are [plane][frequency], each a real and an imaginary part. */
static void read_blocks(const float *spectrum, int32_t frequencies, complex_block *restrict to)
{
    int32_t k, i;
    for (k = 0; k < TRACKED_PLANES; k++, spectrum += 2 * frequencies)
        for (i = 0; i < BLOCK; i++)
            to[k].re[i] = spectrum[2 * i], to[k].im[i] = spectrum[2 * i + 1];
}

/* Moves a slot's sample this share of the way to a spectrum. */
static void remember(void *samples, int32_t slots, int32_t frequencies, int32_t slot, const void *spectrum, float share)
{
    complex_block *x = (complex_block *)samples + slot * TRACKED_PLANES, given[TRACKED_PLANES];
    int32_t first, k, i;
    for (first = 0; first < frequencies; first += BLOCK, x += slots * TRACKED_PLANES) {
        read_blocks((const float *)spectrum + 2 * first, frequencies, given);
        for (k = 0; k < TRACKED_PLANES; k++) {
            for (i = 0; i < BLOCK; i++) {
                x[k].re[i] += share * (given[k].re[i] - x[k].re[i]);
                x[k].im[i] += share * (given[k].im[i] - x[k].im[i]);
            }
        }
    }
}

/* Adds a sample, times a weight and its response to the filter. */
static void add_weighted(const complex_block *restrict x, const complex_block *restrict filter, float weight,
                         complex_block *restrict total)
{
    int32_t k, i;
    for (i = 0; i < BLOCK; i++) {
        float re = 0, im = 0;
        UNROLLED for (k = 0; k < TRACKED_PLANES; k++) {
            re += x[k].re[i] * filter[k].re[i] + x[k].im[i] * filter[k].im[i];
            im += x[k].re[i] * filter[k].im[i] - x[k].im[i] * filter[k].re[i];
        }
        re *= weight, im *= weight;
        UNROLLED for (k = 0; k < TRACKED_PLANES; k++) {
            total[k].re[i] += x[k].re[i] * re - x[k].im[i] * im;
            total[k].im[i] += x[k].re[i] * im + x[k].im[i] * re;
        }
    }
}

/* The samples' weighted covariance, times a filter's spectrum. */
static void weigh_spectrum(const void *samples, int32_t slots, int32_t frequencies, const void *weights,
                           const void *spectrum, void *result)
{
    const complex_block *x = (const complex_block *)samples;
    int32_t first, slot, k, i;
    for (first = 0; first < frequencies; first += BLOCK) {
        complex_block filter[TRACKED_PLANES], total[TRACKED_PLANES] = {{{0}, {0}}};
        float *to = (float *)result + 2 * first;
        read_blocks((const float *)spectrum + 2 * first, frequencies, filter);
        for (slot = 0; slot < slots; slot++, x += TRACKED_PLANES)
            if (((const float *)weights)[slot] > 0)
                add_weighted(x, filter, ((const float *)weights)[slot], total);
        for (k = 0; k < TRACKED_PLANES; k++, to += 2 * frequencies)
            for (i = 0; i < BLOCK; i++)
                to[2 * i] = total[k].re[i], to[2 * i + 1] = total[k].im[i];
    }
}
