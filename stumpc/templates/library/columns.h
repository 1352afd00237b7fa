/* ---- The library's functions for rows ---------------------------------------------------- */

static void classify(const void *const *tables, const void *samples, size_t count, int why,
                     void *workspace, void *results)
{
    size_t i;
    (void)workspace;
    for (i = 0; i < count; i++) {
        verdict found;
        const int yes = accepts(tables[0], (sample)samples + i * COLUMNS, (purpose)why, &found);
        report(results, i, why, yes, &found);
    }
}

#define KERNELS 0, 0, 0, classify, NULL, NULL, NULL, NULL, NULL
