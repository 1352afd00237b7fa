/* ---- Seeds, by the filter alone ------------------------------------------------------------ */

/* The filter has a step for each stage, and stops where seeds begin. They then take the further steps
 * in batches. No exact check follows, so one that fails a stage by a hair may get a vote more. */
typedef struct {
    batch_queue waiting;
    const shelved_tile *tiles[LANES];
} seed_batch;

static void follow_seeds(scanner *s, filter_memory *f, seed_batch *seeds)
{
    const int32_t count = seeds->waiting.count;
    int32_t passed[LANES], next, lane;
    vector_group v;
    open_batch(f, &seeds->waiting, &v);
    for (lane = 0; lane < count; lane++)
        passed[lane] = s->seeding->last;
    for (next = s->seeding->stages; BATCH_CORNERS > 0 && v.alive[0] && next < s->seeding->last &&
                                    next + 1 < f->program->outline->steps; next++) {
        uint32_t failed = v.alive[0];
        take_batch_step(f, &v, next);
        for (failed &= ~v.alive[0]; failed; failed &= failed - 1)
            passed[__builtin_ctz(failed)] = next;
    }
    for (lane = 0; lane < count; lane++) {
        const shelved_tile *tile = seeds->tiles[lane];
        const int32_t place = (int32_t)seeds->waiting.places[place_of_lane(lane)];
        s->at = tile->at, s->level_index = tile->level_index;
        record_seed(s, tile->origins.left + place % TILE_STRIDE - tile->left,
                    tile->origins.top + place / TILE_STRIDE - tile->top, passed[lane]);
    }
}

static void gather_seeds(scanner *s, filter_memory *f, const shelved_tile *tile, const shelved_tile *end)
{
    seed_batch seeds;
    int32_t x, y;
    memset(&seeds, 0, sizeof seeds);
    for (; tile < end; tile++) {
        for (x = tile->left; x < tile->left + tile->origins.right - tile->origins.left; x += 32) {
            for (y = tile->top; f->marked >> x / 32 & 1 && y < tile->top + tile->origins.bottom - tile->origins.top; y++) {
                uint32_t marks;
                for (marks = f->marks[x / 32][y]; marks; marks &= marks - 1) {
                    const int32_t place = y * TILE_STRIDE + x + __builtin_ctz(marks), lane = seeds.waiting.count++;
                    seeds.waiting.places[place_of_lane(lane)] = (uint32_t)place;
                    seeds.waiting.deviations[lane] = f->seed_deviations[place];
                    seeds.tiles[lane] = tile;
                    if (lane == LANES - 1)
                        follow_seeds(s, f, &seeds);
                }
            }
        }
    }
    if (seeds.waiting.count)
        follow_seeds(s, f, &seeds);
}
