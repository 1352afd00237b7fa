/* The seeds lie in front of the hits, and give way to them at the end. */
static void scan_behind_seeds(scanner *s, const options_type *options, coarse_pass pass, scan_memory *memory)
{
    hit *seeds = s->hits;
    int64_t counter = 0;
    size_t i;
    sort_hits(seeds, (int32_t)s->count, is_higher);
    pass.seeds = seeds, pass.seed_count = s->count;
    s->hits += pass.seed_count, s->capacity -= pass.seed_count;
    s->count = 0, s->accepted = 0;
    scan_near_seeds(s, &FILTER, options, &pass, memory, &counter, (size_t)-1);
    for (i = 0; i < s->count; i++)
        seeds[i] = s->hits[i];
    s->hits = seeds, s->capacity += pass.seed_count;
}

/* Both passes, on one thread. If the hits do not fit, the seeds count as accepted too. */
static void scan_coarse_to_fine(scanner *s, const options_type *options, coarse_pass pass, scan_memory *memory)
{
    int64_t counter = 0;
    uint64_t seeds;
    find_seeds(s, &FILTER, options, &pass, memory, &counter, (size_t)-1);
    seeds = s->accepted;
    if (seeds <= s->capacity) {
        scan_behind_seeds(s, options, pass, memory);
        if (s->accepted == s->count)
            return;
    }
    if (seeds > s->capacity - s->capacity / 4) { /* they leave too little room, so do without */
        s->count = 0, s->accepted = 0, counter = 0;
        scan_tiles(s, &FILTER, options, memory, &counter, (size_t)-1);
    }
    s->accepted += seeds;
}
