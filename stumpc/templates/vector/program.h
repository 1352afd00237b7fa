/* ---- The filter's tables ----------------------------------------------------------------- */

/* The filter runs the model on many windows at once, in 16 bits, rounding in the window's favour.
 * It never rejects a window that the model accepts, and the few that it passes are checked exactly.
 *
 * It goes in steps, each of which may reject. A window must pass every step of some chain.
 * Neighbouring windows share a vector, in a band, while enough of them live. The rest queue until
 * they fill a batch, whose corners are then transposed so that the windows share vectors again. */
enum { STEP_OF_RUNS, STEP_OF_WALKS, END_OF_CHAIN };

typedef struct {
    int32_t kind;
    int32_t numbers, corners; /* where its words start */
    int32_t queue;            /* before it, or -1 */
    int32_t band_cost, batch_cost, rejected; /* up to the next queue: cycles a vector, and 256ths */
} step_row;

typedef struct {
    int32_t steps;
    int32_t chunks;  /* of 8 corners, that a batch transposes */
    int32_t is_long; /* has the model enough tests to repay checking several windows together? */
} outline_row;

typedef struct {
    const outline_row *outline;
    const step_row *steps;
    const uint32_t *numbers;
    const uint32_t *corners; /* in eighths of a vector into a batch, which x86 scales for free */
    const uint32_t *chunks;  /* for each row of a window's planes, a bit for each chunk in use */
} filter_tables;
