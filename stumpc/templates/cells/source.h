/* ---- One scan of an exported detector ---------------------------------------------------- */

#define READS_ANY_SOURCE 1
#define TURNS_ITS_TAPS FOREST.detector->makes_quarter_turns

static uint64_t source_bytes(int32_t width, int32_t height, int32_t max_angle)
{
    return SCAN_BYTES + subject_bytes(&FOREST, width, height, max_angle);
}

/* The groups move to the end of the buffer, and their findings grow toward them from its start.
 * If the two meet, the last groups are dropped. Returns whether all were described. */
static int describe_in_place(const scanner *s, size_t groups, finding *found, int32_t *count)
{
    const hit *next = s->hits;
    int is_whole = 1;
    size_t i;
    for (*count = 0; groups;) {
        hit *waiting = s->hits + (s->capacity - groups);
        const size_t vacant = (size_t)((char *)waiting - (char *)(found + *count)) / sizeof *found;
        const size_t some = vacant < groups ? vacant : groups;
        if (!some) {
            groups -= (groups + 7) / 8;
            is_whole = 0;
            continue;
        }
        is_whole &= some == groups || !FOREST.detector->thins_proposals;
        for (i = groups; i && waiting != next; i--)
            waiting[i - 1] = next[i - 1];
        *count += describe(s->at.of, s->at.options, waiting, (int32_t)some, s->memory, found + *count);
        next = waiting + some;
        groups -= some;
    }
    return is_whole;
}

/* Sets the findings, which share so many bytes of room with the hits. Returns 0, or if it could keep
 * only the surest, the room that it needs. */
static uint64_t scan_source(const pixel_source *source, const options_type *options, int32_t heading, int32_t max_angle,
                            uint8_t *memory, finding *found, size_t room, int32_t *count)
{
    const subject *of = open_subject(&FOREST, source, heading, max_angle, memory + SCAN_BYTES);
    const size_t most = room / sizeof(hit) < INT32_MAX ? room / sizeof(hit) : INT32_MAX;
    scanner s = {open_ladder(of, options), NULL, (scan_memory *)aligned(memory), (hit *)(void *)found, 0, most, 0, 0, 0, 0};
    const int is_grouped = options->min_neighbors > 0;
    int64_t counter = 0;
    uint64_t needed;
    int32_t groups;
    int is_whole;
#if HAS_EXACT
    s.exact = &EXACT;
#endif
    scan_tiles(&s, &counter, (size_t)-1);
    groups = suppress(&FOREST, s.hits, (int32_t)s.count, least_votes(&FOREST, options));
    needed = (is_grouped ? (uint64_t)groups : s.accepted) * (sizeof(hit) + sizeof(finding)) + sizeof(hit);
    is_whole = s.accepted == s.count && (is_grouped || !groups || needed <= room);
    if (!is_whole)
        sort_hits(s.hits, groups, is_surer);
    if (describe_in_place(&s, (size_t)groups, found, count) && is_whole)
        return 0;
    return needed > s.accepted * sizeof(hit) ? needed : s.accepted * sizeof(hit);
}
