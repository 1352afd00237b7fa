/* ---- From rows to their ranks ------------------------------------------------------------ */

typedef value_vec column_values[SEARCHES]; /* rounded to float */

/* Four neighbouring cells of each row, turned into four columns. */
INLINE void load_four_columns(const char *cell, ptrdiff_t stride, size_t cell_bytes, column_values *columns,
                              int first)
{
    int k, i;
    for (k = first; k < first + 4; k++, cell += WORDS * stride) {
        value_vec quads[4], pairs[4];
        EACH(i, 4)
            quads[i] = load_quads(cell + i * stride, 4 * stride, cell_bytes);
        EACH(i, 2)
            pairs[i] = zip_fronts(quads[i], quads[i + 2]), pairs[i + 2] = zip_backs(quads[i], quads[i + 2]);
        EACH(i, 2) {
            columns[2 * i][k] = zip_fronts(pairs[2 * i], pairs[2 * i + 1]);
            columns[2 * i + 1][k] = zip_backs(pairs[2 * i], pairs[2 * i + 1]);
        }
    }
}

/* Loads `column`, and the next three where that is as quick. Returns the column after the last. */
INLINE int32_t load_columns(const row_batch *rows, const size_t *firsts, int32_t column, column_values *columns)
{
    const int by_fours = COLUMNS >= 4 && rows->column_stride == (ptrdiff_t)rows->cell_bytes;
    int g;
    column = by_fours && column > COLUMNS - 4 ? COLUMNS - 4 : column;
    for (g = 0; g < TOGETHER; g++) {
        const char *cell = cell_at(rows, firsts[g], column);
        if (!by_fours)
            load_column(*rows, firsts[g], column, columns[3] + 4 * g);
        else if (rows->cell_bytes == sizeof(float))
            load_four_columns(cell, rows->row_stride, sizeof(float), columns, 4 * g);
        else
            load_four_columns(cell, rows->row_stride, sizeof(double), columns, 4 * g);
    }
    return column + (by_fours ? 4 : 1);
}

/* Counts the thresholds that each value reaches, by binary search, and notes the last that it passed. */
INLINE void search(const ranking_row *ranking, const value_vec *values, word_vec *ranks, value_vec *passed)
{
    const float *tree = SEARCHED + ranking->first;
    int level, k;
    EACH(k, SEARCHES)
        ranks[k] = (word_vec){0}, passed[k] = (float)MINUS_INFINITY - (value_vec){0};
    EACH(level, MOST_LEVELS) {
        if (level == ranking->levels)
            break;
        EACH(k, SEARCHES)
            descend(ranks + k, passed + k, pick_words(tree + (1 << level), 1 << level, ranks[k]), values[k]);
    }
}

/* Rounding to float keeps order, so a count is right unless it made a value equal to a threshold. */
static void break_ties(const row_batch *rows, const size_t *firsts, const ranking_row *ranking, int32_t *ranks)
{
    size_t i;
    for (i = 0; i < TOGETHER * GROUP_ROWS; i++) {
        const char *cell = cell_at(rows, firsts[i / GROUP_ROWS] + i % GROUP_ROWS, ranking->column);
        while (ranks[i] && read_cell(cell, rows->cell_bytes) < THRESHOLDS[ranking->first + ranks[i] - 1])
            ranks[i]--;
    }
}

/* NaN has reached no threshold, and is given `nan_rank`. */
INLINE void store_ranks(const word_vec *ranks, const value_vec *values, int32_t nan_rank, const size_t *firsts,
                        char *plane)
{
    word_vec words[SEARCHES];
    int k;
    EACH(k, SEARCHES)
        words[k] = ranks[k] | ((values[k] != values[k]) & nan_rank);
    EACH(k, TOGETHER)
        store(plane + firsts[k], (vec)(narrow_ranks(words + 4 * k) ^ 128));
}

static void rank_groups(const row_batch *rows, const size_t *firsts, row_block *block, fetcher *shared)
{
    const int is_rounded = sizeof(column_type) > sizeof(float);
    const ranking_row *ranking;
    fetcher ahead = *shared;
    column_values columns[4];
    int32_t loaded = 0;
    for (ranking = RANKINGS; ranking != RANKINGS + RANKING_COUNT; ranking++) {
        const value_vec *values;
        word_vec ranks[SEARCHES], settled[SEARCHES], tied = {0};
        value_vec passed[SEARCHES];
        int plane, k;
        if (ranking->column >= loaded)
            loaded = load_columns(rows, firsts, ranking->column, columns);
        values = columns[4 + ranking->column - loaded];
        EACH(k, TOGETHER)
            fetch_some(&ahead);
        search(ranking, values, ranks, passed);
        if (is_rounded && all_below(passed, values)) { /* neither a tie nor NaN */
            for (plane = 0; plane < ranking->planes; plane++)
                store_ranks(ranks, values, 0, firsts, place_in(block, ranking->plane + plane, 0));
            continue;
        }
        EACH(k, SEARCHES)
            settled[k] = ranks[k], tied |= passed[k] == values[k];
        if (is_rounded && any_lane((wide)tied))
            break_ties(rows, firsts, ranking, (int32_t *)settled);
        for (plane = 0; plane < ranking->planes; plane++)
            store_ranks(settled, values, ranking->nan_ranks[plane], firsts, place_in(block, ranking->plane + plane, 0));
    }
    *shared = ahead;
}
