/* ---- A sum of trees on one row, with no branch to mispredict ----------------------------- */

#define WALKERS 10
#if defined(__clang__) || __GNUC__ >= 8
#define EACH_WALKER(k) _Pragma("GCC unroll 16") for (k = 0; k < WALKERS; k++)
#define WALKER_INLINE __attribute__((always_inline))
#else
#define WALKER_INLINE
#define EACH_WALKER(k) for (k = 0; k < WALKERS; k++)
#endif

/* Moves each walker on by one node, and counts those that had not reached their leaves. One that has
 * makes the test of node 0 and ignores the answer. In a plain row, every test is one comparison. */
static inline WALKER_INLINE int step_walkers(const exact_tables *model, sample row, int plain, ptrdiff_t *at,
                               ptrdiff_t *all)
{
    ptrdiff_t moved = WALKERS;
    int k;
    *all = -1;
    EACH_WALKER(k) {
        const ptrdiff_t arrived = -(ptrdiff_t)(at[k] < 0);
        const node_row *node = model->nodes + (at[k] & ~arrived);
        const ptrdiff_t next = node->next[plain ? row[node->feature] < node->threshold : answer(model, node, row)];
        moved += arrived;
        *all &= at[k] = (at[k] & arrived) | (next & ~arrived);
    }
    return (int)moved;
}

/* Walks several trees in step, so that the CPU overlaps them, and adds their leaves in order. */
static decision walk_sum(const exact_tables *model, const rule_row *sum, sample row, verdict *out)
{
    const int narrow = HAS_SUM32 && sum->kind == RULE_SUM32;
    double total = sum->bias;
    int32_t first, k, tests = 0;
    int plain = !HAS_SETS;
    for (k = 0; k < COLUMNS; k++)
        plain &= row[k] == row[k];
    for (first = 0; first < sum->count; first += WALKERS) {
        ptrdiff_t at[WALKERS], all = 0;
        EACH_WALKER(k)
            at[k] = first + k < sum->count ? model->terms[sum->first + first + k] : -1;
        while (plain && all >= 0)
            tests += step_walkers(model, row, 1, at, &all);
        while (all >= 0)
            tests += step_walkers(model, row, 0, at, &all);
        EACH_WALKER(k)
            if (first + k < sum->count) {
                const leaf_type value = model->leaves[~at[k]];
                total = narrow ? (float)((float)total + (float)value) : total + value;
            }
    }
    out->tests += tests;
    return conclude(out, total, sum->threshold, ACCEPTED);
}
