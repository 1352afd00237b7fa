/* ---- What every instruction set shares --------------------------------------------------- */

#if VECTOR_BYTES < 64 /* with no mask registers */
INLINE void descend(word_vec *places, value_vec *passed, value_vec thresholds, value_vec values)
{
    const word_vec reached = thresholds <= values;
    *places += *places - reached;
    *passed = (value_vec)(((word_vec)thresholds & reached) | ((word_vec)*passed & ~reached));
}

INLINE int all_below(const value_vec *lows, const value_vec *highs)
{
    word_vec below = ~(word_vec){0};
    int k;
    EACH(k, SEARCHES)
        below &= lows[k] < highs[k];
    return !any_lane((wide)~below);
}
#endif

/* table[place] for each lane, by permuting registers and choosing among them. `count` is a constant. */
INLINE value_vec pick_words(const float *table, int count, word_vec places)
{
    enum { MOST_PARTS = 16 };
    const int parts = (count + PERMUTED_WORDS - 1) / PERMUTED_WORDS;
    value_vec picked[MOST_PARTS] = {{0}};
    int level, i;
#if VECTOR_BYTES == 16
    if (parts > 4)
        return (value_vec){table[places[0]], table[places[1]], table[places[2]], table[places[3]]};
#endif
    EACH(i, MOST_PARTS)
        if (i < parts)
            picked[i] = permute_words(table + i * PERMUTED_WORDS, count, places);
    EACH(level, 4)
        EACH(i, MOST_PARTS / 2) {
            const int low = 2 * i << level, high = low + (1 << level);
            if (high < parts)
                picked[low] = by_bit(places, PERMUTED_WORDS << level, picked[low], picked[high]);
        }
    return picked[0];
}
