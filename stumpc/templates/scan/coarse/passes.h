/* ---- Coarse to fine: a look at a few scales says where the whole cascade need run ---------- */

/* An object answers to the first stages at several scales and places, so some window of a sparse
 * pyramid gets far into the cascade. Those windows are seeds. Each votes for the cells of windows
 * of about its own place and size, and the full scan tries only the cells that get enough votes. */
#define CELL 4                /* windows' corners across a cell */
#define FIELD_SIDE (CELL * FIELD)
#define SEED_REACH 2          /* pixels of a level, either way */
#define SIZE_REACH 138        /* the larger box, in hundredths of the smaller */
#define FEW_WINDOWS 256       /* a level with no more is scanned whole */

/* Steps of a tenth, of which every third is kept while the full scan is sparse, and then every other. */
static int is_coarse_level(int32_t index) { return index < FIRST_DENSE_LEVEL ? index % 3 == 1 : index % 2; }

static int is_in_reach(int32_t a, int32_t b)
{
    return 100 * (int64_t)a <= SIZE_REACH * (int64_t)b && 100 * (int64_t)b <= SIZE_REACH * (int64_t)a;
}

static int may_be_wanted(const options_type *options, int32_t width)
{
    return options->nearest_size || !(
        (width < options->min_width && !is_in_reach(width, options->min_width)) ||
        (exceeds(width, options->max_width) && !is_in_reach(width, options->max_width)));
}

/* As `scan_tiles`, but its hits are seeds. */
static int find_seeds(scanner *s, const filter_tables *filter, const options_type *options, const coarse_pass *pass,
                      scan_memory *memory, int64_t *counter, size_t pause_at)
{
    const options_type in_tenths = {TENTH_MORE, 0, 0, 0, 0, 0, 0};
    pyramid levels = open_pyramid(s->image, &in_tenths);
    tile_walk walk = start_walk(s, filter, memory, counter, pause_at, pass);
    region origins;
    for (s->level_index = 0; next_level(&levels, &s->at); s->level_index++) {
        if (!is_coarse_level(s->level_index) || !may_be_wanted(options, s->at.box_width))
            continue;
        s->at.step = 2;
        while (next_tile(&walk, &s->at, MOST_COLUMNS, MOST_ROWS, COLUMN_UNIT, &origins)) {
            check_origins(s, memory, origins);
            if (must_pause(s, &walk))
                return 0;
        }
    }
    return finish_walk(s, &walk);
}

static int is_higher(const hit *a, const hit *b) { return 2 * a->y + a->height < 2 * b->y + b->height; }

/* Where the window that has its centre at half of `twice` pixels of the image starts in a level. */
static inline int32_t origin_of(int32_t twice, int64_t shrinking, int32_t window)
{
    return (int32_t)((twice * shrinking >> 24) - window + 1 + 2 * FIELD_SIDE) / 2 - FIELD_SIDE;
}

/* For the cells within reach of a window at (x, y) of a field, which may lie outside it. */
static inline uint32_t cast_votes(int32_t x, int32_t y, int32_t count, int32_t enough, uint8_t (*votes)[FIELD],
                                  uint32_t *chosen)
{
    const int32_t right = smaller(x + SEED_REACH, FIELD_SIDE - 1), bottom = smaller(y + SEED_REACH, FIELD_SIDE - 1);
    uint32_t any = 0;
    int32_t row, column;
    for (row = larger(y - SEED_REACH, 0) / CELL; row * CELL <= bottom; row++) {
        for (column = larger(x - SEED_REACH, 0) / CELL; column * CELL <= right; column++) {
            votes[row][column] = (uint8_t)smaller(votes[row][column] + count, 255);
            any |= chosen[row] |= (uint32_t)(votes[row][column] >= enough) << column;
        }
    }
    return any;
}

/* Sets a bit for each cell of a field that gets enough votes. The seeds go from the top down. */
static uint32_t count_votes(const scanner *s, const coarse_pass *pass, region field, uint8_t (*votes)[FIELD], uint32_t *chosen)
{
    const int64_t across = ((int64_t)s->at.width << 24) / s->image->width;
    const int64_t down = ((int64_t)s->at.height << 24) / s->image->height;
    const hit *seed = (const hit *)pass->seeds, *end = seed + pass->seed_count, *after = end;
    /* Loose limits in the image's half pixels, which spare most seeds the arithmetic. */
    const int32_t margin = 2 * larger(s->at.box_width, s->at.box_height);
    const int32_t left = 2 * scaled(field.left, s->at.scale), right = 2 * scaled(field.right, s->at.scale) + margin;
    const int32_t top = 2 * scaled(field.top, s->at.scale), bottom = 2 * scaled(field.bottom, s->at.scale) + margin;
    const int32_t least = parts_of(100 * s->at.box_width, SIZE_REACH), most = SIZE_REACH * s->at.box_width / 100;
    uint32_t any = 0;
    while (seed < after) {
        const hit *middle = seed + (after - seed) / 2;
        if (2 * middle->y + middle->height < top)
            seed = middle + 1;
        else
            after = middle;
    }
    memset(votes, 0, FIELD * sizeof *votes);
    memset(chosen, 0, FIELD * sizeof *chosen);
    for (; seed < end && 2 * seed->y + seed->height <= bottom; seed++) {
        const int32_t centre = 2 * seed->x + seed->width;
        if (((seed->width - least) | (most - seed->width) | (centre - left) | (right - centre)) >= 0)
            any |= cast_votes(origin_of(centre, across, WINDOW_WIDTH) - field.left,
                              origin_of(2 * seed->y + seed->height, down, WINDOW_HEIGHT) - field.top, seed->neighbors,
                              pass->votes, votes, chosen);
    }
    return any;
}

/* A rectangle of cells, from the first chosen one in row `top`, that takes in the chosen cells
 * beside and below it. They leave `chosen`, and no later rectangle shares a cell with it. */
static region take_cells(uint32_t *chosen, uint32_t *taken, int32_t top)
{
    uint32_t columns = chosen[top] & (0 - chosen[top]), wanted = chosen[top], closed = taken[top];
    region cells = {0, top, 0, top + 1};
    for (;;) {
        const uint32_t beside = (columns << 1 | columns >> 1) & ~columns & wanted & ~closed;
        if (beside) {
            columns |= beside;
        } else if (cells.bottom < FIELD && chosen[cells.bottom] & columns && !(taken[cells.bottom] & columns)) {
            wanted |= chosen[cells.bottom];
            closed |= taken[cells.bottom++];
        } else {
            break;
        }
    }
    for (; top < cells.bottom; top++)
        chosen[top] &= ~columns, taken[top] |= columns;
    for (; !(columns & 1); columns >>= 1)
        cells.left++;
    for (cells.right = cells.left; columns; columns >>= 1)
        cells.right++;
    return cells;
}

/* A region of any size, in pieces that fit a tile. */
static void check_in_pieces(scanner *s, scan_memory *memory, region whole)
{
    region piece;
    for (piece.top = whole.top; piece.top < whole.bottom; piece.top += MOST_ROWS) {
        for (piece.left = whole.left; piece.left < whole.right; piece.left += MOST_COLUMNS) {
            piece.right = smaller(piece.left + MOST_COLUMNS, whole.right);
            piece.bottom = smaller(piece.top + MOST_ROWS, whole.bottom);
            check_origins(s, memory, piece);
        }
    }
}

static void check_field(scanner *s, scan_memory *memory, const coarse_pass *pass, region field)
{
    uint32_t chosen[FIELD], taken[FIELD] = {0};
    int32_t row;
    if ((int64_t)s->at.columns * s->at.rows <= FEW_WINDOWS) {
        check_in_pieces(s, memory, field);
    } else if (count_votes(s, pass, field, memory->votes, chosen)) {
        for (row = 0; row < FIELD; row++) {
            while (chosen[row]) {
                region origins = take_cells(chosen, taken, row);
                origins.left = field.left + CELL * origins.left;
                origins.top = field.top + CELL * origins.top;
                origins.right = smaller(field.left + CELL * origins.right, field.right);
                origins.bottom = smaller(field.top + CELL * origins.bottom, field.bottom);
                origins.right -= (origins.right - origins.left + 1) % s->at.step; /* to just past its last window */
                origins.bottom -= (origins.bottom - origins.top + 1) % s->at.step;
                check_in_pieces(s, memory, origins);
            }
        }
    }
}

/* As `scan_tiles`, around seeds that `is_higher` has sorted. Fields are the same for every shape. */
static int scan_near_seeds(scanner *s, const filter_tables *filter, const options_type *options,
                           const coarse_pass *pass, scan_memory *memory, int64_t *counter, size_t pause_at)
{
    pyramid levels = open_pyramid(s->image, options);
    tile_walk walk = start_walk(s, filter, memory, counter, pause_at, NULL);
    region field;
    for (s->level_index = 0; next_level(&levels, &s->at); s->level_index++) {
        while (next_tile(&walk, &s->at, FIELD_SIDE, FIELD_SIDE, CELL, &field)) {
            check_field(s, memory, pass, field);
            if (must_pause(s, &walk))
                return 0;
        }
    }
    return finish_walk(s, &walk);
}
