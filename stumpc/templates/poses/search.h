/* ---- The search: a scan at each heading, in one workspace -------------------------------- */

/* The workspace holds the canvas, the scan's own memory, and then the findings and spare room. */
typedef struct {
    uint64_t canvas_bytes, fixed_bytes;
} division;

static inline uint64_t at_least(uint64_t bytes, uint64_t least) { return bytes > least ? bytes : least; }

static division divide_workspace(int32_t width, int32_t height, int32_t max_angle, int paints_upright)
{
    division d = {0, 0};
    int32_t index = 0, heading;
    while (next_heading(OWN_ANGLE, max_angle, TURNS_ITS_TAPS, &index, &heading)) {
        const canvas c = canvas_for(heading, width, height);
        const uint64_t painted = heading || paints_upright ? (READS_COLOUR ? 3 : 1) * (uint64_t)c.width * (uint64_t)c.height : 0;
        const uint64_t own = source_bytes(c.width, c.height, max_angle);
        d.canvas_bytes = at_least(d.canvas_bytes, painted);
        d.fixed_bytes = at_least(d.fixed_bytes, own);
    }
    d.fixed_bytes += d.canvas_bytes + 64;
    return d;
}

static inline size_t as_size(uint64_t bytes) { return bytes < (size_t)-1 ? (size_t)bytes : (size_t)-1; }

static size_t bytes_to_search(int32_t width, int32_t height, int32_t max_angle)
{
    const int32_t across = smaller(larger(width, 0), MAX_IMAGE_SIDE), down = smaller(larger(height, 0), MAX_IMAGE_SIDE);
    const uint64_t windows = (32 + (uint64_t)across * (uint64_t)down / PIXELS_PER_HIT) * (max_angle > OWN_ANGLE ? 4 : 1);
    return as_size(divide_workspace(across, down, max_angle, !READS_ANY_SOURCE).fixed_bytes + windows * sizeof(hit));
}

static int scores_higher(const finding *a, const finding *b) { return a->score > b->score; }

/* Returns 0, or if it could keep only the surest findings, the bytes of workspace to try again with. */
static size_t search(const pixel_source *frame, const options_type *options, int32_t max_angle, void *workspace,
                     size_t size, finding **results, int32_t *count)
{
    const overlap_limits limits = OVERLAP_LIMITS;
    const int is_plain = (frame->kind == SOURCE_GREY || frame->kind == SOURCE_FULL_YUV) && frame->components[0].step == 1;
    const int paints_upright = !READS_ANY_SOURCE && !is_plain;
    const division d = divide_workspace(frame->width, frame->height, max_angle, paints_upright);
    int32_t index = 0, scans = 0, heading;
    uint64_t needed = 0;
    uint8_t *fixed_end;
    finding *found;
    *count = 0;
    if (!workspace || size < d.fixed_bytes)
        return bytes_to_search(frame->width, frame->height, max_angle);
    fixed_end = (uint8_t *)workspace + (size_t)d.fixed_bytes;
    *results = found = (finding *)(void *)(fixed_end - (uintptr_t)fixed_end % 64);
    while (frame->width && frame->height && next_heading(OWN_ANGLE, max_angle, TURNS_ITS_TAPS, &index, &heading)) {
        const canvas c = canvas_for(heading, frame->width, frame->height);
        const int in_colour = READS_COLOUR && frame->kind != SOURCE_GREY;
        const pixel_source source = heading || paints_upright ? paint(&c, frame, in_colour, (uint8_t *)workspace) : *frame;
        const size_t half = (size - (size_t)d.fixed_bytes) / sizeof *found / 2;
        size_t used;
        uint64_t room;
        int32_t added = 0;
        if ((size_t)*count > half) { /* each heading gets at least half of the room */
            needed = at_least(needed, d.fixed_bytes + 4 * (uint64_t)*count * sizeof *found);
            sort_findings(found, *count, scores_higher);
            *count = (int32_t)half;
        }
        used = (size_t)d.fixed_bytes + (size_t)*count * sizeof *found;
        room = scan_source(&source, options, heading, max_angle, (uint8_t *)workspace + (size_t)d.canvas_bytes,
                           found + *count, size - used, &added);
        if (room)
            needed = at_least(needed, used + (max_angle > OWN_ANGLE ? 2 * room : room));
        if (heading)
            bring_back(&c, found + *count, added);
        *count += added;
        scans++;
    }
    *count = place_findings(found, *count, frame->width, frame->height);
    if (options->min_neighbors > 0 && (scans > 1 || HAS_SECOND_STAGE))
        *count = keep_surest(found, *count, &limits);
    return as_size(needed);
}
