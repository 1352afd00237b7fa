/* ---- When a row leaves the stages -------------------------------------------------------- */

/* The class that is far enough ahead, or UNDECIDED. */
HOT int32_t sure_leader(const sum_type *totals, int32_t stage)
{
#if ONE_TOTAL
    return *totals < BARS[2 * stage] ? 0 : *totals < BARS[2 * stage + 1] ? UNDECIDED : 1;
#else
    int32_t leader = 0, k;
    sum_type best = totals[0], second = totals[1] < best ? totals[1] : best;
    for (k = 1; k < OUTPUT_COUNT; k++) {
        const sum_type beaten = totals[k] > best ? best : totals[k];
        leader = totals[k] > best ? k : leader;
        best = totals[k] > best ? totals[k] : best;
        second = beaten > second ? beaten : second;
    }
    return (sum_type)(best - second) >= BARS[stage * CLASS_COUNT + leader] ? leader : UNDECIDED;
#endif
}
