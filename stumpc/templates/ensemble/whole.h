/* ---- Classes, from all the trees --------------------------------------------------------- */

static int32_t path_of_row(sample row)
{
    sum_type totals[OUTPUT_COUNT];
    return walk_trees(row, totals);
}

static int32_t class_of_row(sample row, total_type *scores) { return answer_row(row, 0, scores); }

static void classes_of_rows(const row_batch *rows, void *workspace, class_type *classes, total_type *scores)
{
    answer_rows(rows, workspace, 0, classes, scores);
}
