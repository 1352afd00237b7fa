/* ---- Sums of floats, in an order that suits vectors and is the same on every CPU --------- */

static float sum_of(const float *values, int32_t count)
{
    float parts[BLOCK] = {0}, total = 0;
    int32_t i, k;
    for (i = 0; i + BLOCK <= count; i += BLOCK)
        for (k = 0; k < BLOCK; k++)
            parts[k] += values[i + k];
    for (k = 0; k < BLOCK; k++)
        total += parts[k];
    for (; i < count; i++)
        total += values[i];
    return total;
}
