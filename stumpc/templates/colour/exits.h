/* ---- Early exits: a chunk of pixels gets a feature only while one of them is undecided ----- */

#define DECIDED ((int32_t)1 << 30) /* a total that has left goes this far out, and so stays out */

static inline int is_undecided(int32_t total) { return (total > -DECIDED) & (total < DECIDED); }

static inline void take_exit(exit_row step, const float *restrict values, int32_t *restrict totals, uint32_t chunks)
{
    int32_t i;
    for (; chunks; chunks >>= 1, values += CHUNK, totals += CHUNK)
        if (chunks & 1)
            EACH_OF_CHUNK(i) {
                const int32_t total = totals[i] + (values[i] < step.threshold ? step.yes : step.no);
                const int32_t high = total >= step.ceiling ? DECIDED : total;
                totals[i] = total < step.floor ? -DECIDED : high;
            }
}

static inline uint32_t undecided_chunks(const int32_t *totals, int32_t count)
{
    uint32_t chunks = 0, bit = 1;
    int32_t x, i;
    for (x = 0; x < count; x += CHUNK, bit <<= 1) {
        int32_t any = 0;
        EACH_OF_CHUNK(i)
            any |= is_undecided(totals[x + i]);
        chunks |= any ? bit : 0;
    }
    return chunks;
}

/* Returns a bit for each chunk that the exits leave undecided. */
static uint32_t take_exits(strip *s, int32_t top, int32_t count)
{
    uint32_t chunks = chunks_of(count);
    const exit_row *step;
    int32_t x;
    memset(s->totals, 0, sizeof s->totals);
    for (x = count; x < CHUNKS(count); x++)
        s->totals[x] = -DECIDED;
    for (step = EXITS; step != EXITS + EXIT_COUNT; step++) {
        if (!s->has_values[step->column]) {
            if ((chunks = undecided_chunks(s->totals, count)) == 0)
                return 0;
            compute(s, top, step->column, chunks);
        }
        take_exit(*step, s->values[step->column], s->totals, chunks);
    }
    return undecided_chunks(s->totals, count);
}

/* What the exits leave goes to the original, whose score has the sign of its decision. */
static void decide_line(const exact_tables *model, strip *s, int32_t top, int32_t count, uint8_t *mask)
{
    uint32_t chunks;
    int32_t x, first = 0, end = count;
    forget_features(s);
    if ((chunks = take_exits(s, top, count)) != 0) {
        row_batch rows;
        while (!(chunks >> first / CHUNK & 1))
            first += CHUNK;
        while (!(chunks >> (end - 1) / CHUNK & 1))
            end = (end - 1) / CHUNK * CHUNK;
        for (x = 0; x < COLUMNS; x++)
            compute(s, top, x, chunks);
        if (end - first < 2 * CHUNK) /* so that there are enough for vectors */
            first = first ? first - CHUNK : 0, end = first + 2 * CHUNK;
        rows = rows_of(s, first, end - first);
        classify_batch(model, &rows, s->rows, NULL, s->scores + first);
        for (x = first; x < end; x++)
            if (is_undecided(s->totals[x]))
                s->totals[x] = s->scores[x] >= 0;
    }
    for (x = 0; x < count; x++)
        mask[x] = s->totals[x] > 0;
}
