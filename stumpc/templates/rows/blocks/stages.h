/* ---- Blocks in stages ----------------------------------------------------------------------
 *
 * Each stage has a queue. The rows that a stage leaves undecided are packed into the next one's, which runs
 * when it is full, so that vectors stay full however few rows get that far.
 */

typedef struct {
    sum_type totals[OUTPUT_COUNT * BLOCK_ROWS];
    row_block block;
    size_t rows[BLOCK_ROWS]; /* their places in the batch */
} stage_queue;

#define STAGE_BYTES (STAGE_COUNT * sizeof(stage_queue))

/* The class that is far enough ahead in each lane, or UNDECIDED. */
INLINE total_vec judge(const total_vec *totals, const sum_type *bars)
{
    const total_vec undecided = in_every_lane(UNDECIDED);
    total_vec best = *totals, second = in_every_lane(MINUS_INFINITY), leader = {0}, bar = in_every_lane(bars[0]);
    int32_t k;
    if (ONE_TOTAL)
        return where_below(best, bar, leader, where_below(best, in_every_lane(bars[1]), undecided, leader + 1));
    for (k = 1; k < OUTPUT_COUNT; k++) {
        const total_vec own = totals[k * (BLOCK_ROWS / TOTAL_LANES)];
        second = where_below(best, own, best, where_below(second, own, own, second));
        leader = where_below(best, own, in_every_lane((sum_type)k), leader);
        bar = where_below(best, own, in_every_lane(bars[k]), bar);
        best = where_below(best, own, own, best);
    }
    return where_below(best - second, bar, undecided, leader);
}

/* Bytes are shuffled within runs of 16. For each run, `places` lists the rows that go on, and `counts` them. */
typedef struct {
    uint8_t places[BLOCK_ROWS], counts[BLOCK_ROWS / 16];
} survivors;

static void settle(const stage_queue *queue, int32_t stage, class_type *classes, survivors *left)
{
    total_vec judged[BLOCK_ROWS / TOTAL_LANES];
    const sum_type *verdicts = (const sum_type *)judged;
    const int32_t count = queue->block.count;
    int32_t first, i;
    for (i = 0; i * TOTAL_LANES < count; i++)
        judged[i] = judge((const total_vec *)(const void *)queue->totals + i, BARS + stage * CLASS_COUNT);
    memset(left, 0, sizeof *left);
    for (first = 0; first < count; first += 16) {
        uint8_t *place = left->places + first;
        EACH(i, 16)
            if (first + i < count) {
                const int32_t found = (int32_t)verdicts[first + i];
                classes[queue->rows[first + i]] = (class_type)found;
                *place = (uint8_t)i, place += found == UNDECIDED;
            }
        left->counts[first / 16] = (uint8_t)(place - left->places - first);
    }
}

/* Adds the survivors of one group to a queue that has room for them. */
static void pack(const stage_queue *from, const survivors *left, int32_t group, stage_queue *to)
{
    enum { RUNS = GROUP_ROWS / 16 };
    const vec places = load(left->places + group * GROUP_ROWS);
    size_t starts[RUNS], count = (size_t)to->block.count, plane, run, i, k;
    EACH(run, RUNS) {
        const size_t first = (size_t)group * GROUP_ROWS + 16 * run, kept = left->counts[first / 16];
        starts[run] = count;
        for (i = 0; i < kept; i++, count++) {
            const size_t row = first + left->places[first + i];
            to->rows[count] = from->rows[row];
            for (k = 0; k < OUTPUT_COUNT; k++)
                to->totals[k * BLOCK_ROWS + count] = from->totals[k * BLOCK_ROWS + row];
        }
    }
    to->block.count = (int32_t)count;
    for (plane = 0; plane < PLANES; plane++) {
        const vec packed = pick_bytes((vec)from->block.planes[plane][group], places);
        EACH(run, RUNS)
            memcpy(place_in(&to->block, (int32_t)plane, starts[run]), (const char *)&packed + 16 * run, 16);
    }
}

static void run_stage(stage_queue *queue, int32_t stage, class_type *classes, fetcher *ahead)
{
    stage_queue *next = queue + 1;
    survivors left;
    int32_t group, going, i;
    for (i = STARTS[stage]; i < STARTS[stage + 1]; i++)
        add_tree(TREES + ORDER[i], &queue->block, queue->totals, ahead);
    settle(queue, stage, classes, &left);
    for (group = 0; stage + 1 < STAGE_COUNT && group * GROUP_ROWS < queue->block.count; group++) {
        going = 0;
        EACH(i, GROUP_ROWS / 16)
            going += left.counts[group * GROUP_ROWS / 16 + i];
        if (next->block.count + going > BLOCK_ROWS)
            run_stage(next, stage + 1, classes, ahead);
        pack(queue, &left, group, next);
    }
    queue->block.count = 0;
}

/* Takes at least GROUP_ROWS rows. */
static void decide_in_vectors(const row_batch *rows, void *workspace, class_type *classes)
{
    stage_queue *queues = (stage_queue *)workspace;
    fetcher ahead = {0, 0};
    size_t next, i;
    int32_t stage;
    for (stage = 0; stage < STAGE_COUNT; stage++)
        queues[stage].block.count = 0;
    for (next = 0; next < rows->count; next += BLOCK_ROWS) {
        const size_t first = group_start(rows, next);
        const row_batch some = some_rows(rows, first, BLOCK_ROWS);
        ahead = fetch_after(&some, BLOCK_ROWS);
        fill_block(&some, &queues->block, queues->totals, &ahead);
        for (i = 0; i < BLOCK_ROWS; i++)
            queues->rows[i] = first + i;
        run_stage(queues, 0, classes, &ahead);
    }
    for (stage = 1; stage < STAGE_COUNT; stage++)
        if (queues[stage].block.count)
            run_stage(queues + stage, stage, classes, &ahead);
}
