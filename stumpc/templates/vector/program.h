/* ---- The filter's tables ----------------------------------------------------------------- */

/* The filter runs the model on many windows at once, in 16 bits, rounding in the window's favour.
 * It never rejects a window that the model accepts, and the few that it passes are checked exactly.
 *
 * It goes in steps, each of which may reject. Neighbouring windows share a vector while enough of
 * them live. The rest wait at a station until they fill a batch, whose corners are then transposed
 * so that the windows share vectors again. */
typedef struct {
    int32_t code;    /* where its code starts; -1 after the last step */
    int32_t station; /* the station before it, or -1 */
    int32_t leave;   /* windows leave for the station when at most this many 256ths of a vector live */
} step_row;

/* The three copies of the code differ only in how they address corners. */
typedef struct {
    const step_row *steps;
    const uint32_t *adjacent;   /* for windows one pixel apart */
    const uint32_t *alternate;  /* for windows two pixels apart */
    const uint32_t *transposed; /* for batches */
    const int32_t *chunks;      /* the runs of 8 corners that a batch needs; ends with -1 */
} filter_tables;
