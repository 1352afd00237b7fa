/* ---- A scan in progress, and its hits ---------------------------------------------------- */

typedef struct {
    const exact_tables *model;
    const image_type *image;
    level at;
    int32_t level_index;
    block *exact;
    const coarse_pass *seeding; /* if it looks for seeds, not hits */
    hit *hits;
    size_t capacity, count;
    uint64_t accepted; /* more than the count, once the hits have not fitted */
    int is_grouped;    /* may hits that do not fit be merged? */
} scanner;

#define MOST_HITS (1 << 25) /* so that their size in bytes fits 31 bits */

static scanner open_scanner(const exact_tables *model, const image_type *image, hit *hits,
                            size_t capacity)
{
    scanner s;
    memset(&s, 0, sizeof s);
    s.model = model;
    s.image = image;
    s.hits = hits;
    s.capacity = capacity < MOST_HITS ? capacity : MOST_HITS;
    return s;
}

static void record(scanner *s, int32_t x, int32_t y, const verdict *found)
{
    if (s->count == s->capacity && !s->seeding)
        s->count = make_room(s->hits, s->count, s->is_grouped);
    if (s->count < s->capacity) {
        hit *h = s->hits + s->count++;
        h->score = found->total - found->bar;
        h->total = found->total;
        h->x = scaled(x, s->at.scale);
        h->y = scaled(y, s->at.scale);
        h->width = s->at.box_width;
        h->height = s->at.box_height;
        h->neighbors = 1;
        h->view = found->view;
        h->level = s->level_index;
        h->column = x;
        h->row = y;
        h->link = 0;
    }
    s->accepted++;
}
