/* ---- Making room in a full buffer of hits ------------------------------------------------ */

/* Each group becomes one hit with all its votes, and the weakest go if that frees too little.
 * Returns how many hits are left. */
static size_t make_room(const forest_tables *forest, const options_type *options, hit *hits, size_t count)
{
    const size_t most = count - (count + 3) / 4;
    size_t i;
    if (options->min_neighbors <= 0) {
        sort_hits(hits, (int32_t)count, is_surer);
        return most;
    }
    count = (size_t)suppress(forest, hits, (int32_t)count, 0);
    for (i = 0; i < count; i++) {
        const int64_t strength = (as_fixed(hits[i].score) << SCORE_BITS) / view_of(forest, hits + i)->weight;
        hits[i].score = as_score(held(strength - (1 << SCORE_BITS), MOST_SCORE));
    }
    return count < most ? count : most;
}
