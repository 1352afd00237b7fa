/* Both passes, on one thread. The seeds lie in front of the hits, and give way to them at the end.
 * If the hits do not fit, the scanner's count says how much room would do. */
static void scan_coarse_to_fine(scanner *s, const options_type *options, coarse_pass pass, scan_memory *memory)
{
    int64_t counter = 0;
    size_t i;
    find_seeds(s, &FILTER, options, &pass, memory, &counter, (size_t)-1);
    pass.seeds = s->hits, pass.seed_count = s->count, counter = 0;
    if (s->count > s->capacity) {
        scan_tiles(s, &FILTER, options, memory, &counter, (size_t)-1);
        return;
    }
    sort_hits(s->hits, (int32_t)s->count, is_higher);
    scan_near_seeds(s, &FILTER, options, &pass, memory, &counter, (size_t)-1);
    if (s->count <= s->capacity) {
        s->count -= pass.seed_count;
        for (i = 0; i < s->count; i++)
            s->hits[i] = s->hits[pass.seed_count + i];
    }
}
