/* ---- Early exits: a chunk of pixels gets a feature only while one of them is undecided ----- */

enum { UNDECIDED = 2 };

/* Adds a stump to a chunk's totals. Returns whether any of its pixels is still undecided. */
static inline int take_exit(const exit_row *step, const float *restrict values, int32_t *restrict totals,
                            int32_t *restrict states)
{
    const exit_row own = *step;
    int32_t i, any = 0;
    for (i = 0; i < CHUNK; i++) {
        const int32_t total = totals[i] + own.no + (-(values[i] < own.threshold) & (own.yes - own.no));
        const int32_t state = total < own.floor ? 0 : total >= own.ceiling ? 1 : UNDECIDED;
        totals[i] = total;
        states[i] = states[i] == UNDECIDED ? state : states[i];
        any |= states[i];
    }
    return any & UNDECIDED;
}

/* Returns a bit for each chunk that the exits leave undecided. */
static uint32_t take_exits(strip *s, int32_t top, int32_t count)
{
    uint32_t chunks = chunks_of(count);
    const exit_row *step;
    int32_t x;
    for (x = 0; x < CHUNKS(count); x++) {
        s->totals[x] = 0;
        s->states[x] = x < count ? UNDECIDED : 0;
    }
    for (step = EXITS; chunks && step != EXITS + EXIT_COUNT; step++) {
        compute(s, top, step->column, chunks);
        for (x = 0; x < count; x += CHUNK)
            if (chunks >> x / CHUNK & 1 && !take_exit(step, s->values[step->column] + x, s->totals + x, s->states + x))
                chunks ^= (uint32_t)1 << x / CHUNK;
    }
    return chunks;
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
            s->states[x] = s->states[x] == UNDECIDED ? s->scores[x] >= 0 : s->states[x];
    }
    for (x = 0; x < count; x++)
        mask[x] = (uint8_t)s->states[x];
}
