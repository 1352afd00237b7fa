/* ---- One scan of an exported detector ---------------------------------------------------- */

#define READS_ANY_SOURCE 1
#define TURNS_ITS_TAPS makes_quarter_turns(FOREST.detector)

static uint64_t source_bytes(int32_t width, int32_t height, int32_t max_angle)
{
    return SCAN_BYTES + subject_bytes(&FOREST, width, height, max_angle);
}

/* Sets the findings, which have so many bytes of room. Returns 0, or else the room that it needs.
 * The hits use that room first, and their groups then move to its end. */
static uint64_t scan_source(const pixel_source *source, const options_type *options, int32_t heading, int32_t max_angle,
                            uint8_t *memory, finding *found, size_t room, int32_t *count)
{
    const subject *of = open_subject(&FOREST, source, heading, max_angle, memory + SCAN_BYTES);
    const size_t most = room / sizeof(hit) < INT32_MAX ? room / sizeof(hit) : INT32_MAX;
    scanner s = {open_ladder(of, options), NULL, (scan_memory *)aligned(memory), (hit *)(void *)found, 0, most, 0, 0, 0};
    int64_t counter = 0;
    uint64_t needed;
    size_t groups, i;
#if HAS_EXACT
    s.exact = &EXACT;
#endif
    scan_tiles(&s, &counter, (size_t)-1);
    if (s.count > most)
        return s.count > INT32_MAX ? UINT64_MAX / 4 : (uint64_t)s.count * sizeof(hit);
    groups = (size_t)suppress(&FOREST, s.hits, (int32_t)s.count, least_votes(&FOREST, options));
    needed = groups + ((uint64_t)groups * sizeof(finding) + sizeof(hit) - 1) / sizeof(hit);
    if (needed > most)
        return needed * sizeof(hit);
    for (i = 1; i <= groups; i++)
        s.hits[most - i] = s.hits[groups - i];
    *count = describe(of, options, s.hits + (most - groups), (int32_t)groups, s.memory, found);
    return 0;
}
