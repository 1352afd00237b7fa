/* ---- The gate of a noisy-OR: a Gaussian mixture on a few principal components ------------- */

#define GATE_MOST 64 /* dimensions, and modes */
#if NARROW_DOUBLE
#define FARTHEST 1e37
#else
#define FARTHEST 1e300
#endif

#ifdef COLUMNS
#define GATE_INPUTS COLUMNS
static double gate_input(sample row, int32_t i)
{
    return row[i];
}
#else
#define GATE_INPUTS (WINDOW_WIDTH * WINDOW_HEIGHT)
static double gate_input(sample window, int32_t i)
{
    const uint32_t *corner = window.sums + i / WINDOW_WIDTH * BLOCK_STRIDE + i % WINDOW_WIDTH;
    return rect_sum(corner, 1, BLOCK_STRIDE) * (double)window.norm;
}
#endif

/* `gate` holds the axes, then each mode's log weight, centre and whitening matrix. */
static void share_out(const FLASH_MEMORY double *gate, int32_t dimensions, int32_t modes, sample in,
                      double *shares)
{
    double place[GATE_MOST] = {0}, top = -FARTHEST, total = 0;
    int32_t i, j, k;
    for (i = 0; i < GATE_INPUTS; i++) {
        const double value = gate_input(in, i);
        for (j = 0; j < dimensions; j++)
            place[j] += gate[j * GATE_INPUTS + i] * value;
    }
    gate += dimensions * GATE_INPUTS;
    for (k = 0; k < modes; k++, gate += 1 + dimensions + dimensions * dimensions) {
        const FLASH_MEMORY double *centre = gate + 1, *whitener = centre + dimensions;
        double distance = 0;
        for (i = 0; i < dimensions; i++) {
            double offset = 0;
            for (j = 0; j < dimensions; j++)
                offset += whitener[i * dimensions + j] * (place[j] - centre[j]);
            distance += offset * offset;
        }
        shares[k] = gate[0] - (distance < FARTHEST ? distance : FARTHEST) / 2;
        top = shares[k] > top ? shares[k] : top;
    }
    for (k = 0; k < modes; k++)
        total += shares[k] = exponential(shares[k] - top);
    for (k = 0; k < modes; k++)
        shares[k] /= total;
}
