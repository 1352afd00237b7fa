/* ---- Seeds: the windows of a coarse pass that get far into the cascade -------------------- */

#define FIELD 32            /* cells across a field, whose votes are counted together */
#define FIRST_DENSE_LEVEL 8 /* of steps of a tenth; the full scan has four times the windows from here on */

/* A seed's `neighbors` are its votes. They count double where a faint object has fewer seeds. */
static void record_seed(scanner *s, int32_t x, int32_t y, int32_t passed)
{
    const verdict none = {0, 0, 0, 0, 0, 0};
    const int32_t doubled = (passed == s->seeding->last) + (s->level_index >= FIRST_DENSE_LEVEL);
    record(s, x, y, &none);
    if (s->count == s->accepted)
        s->hits[s->count - 1].neighbors = (passed - s->seeding->stages + 1) << doubled;
}
