/* ---- The filter's tables ----------------------------------------------------------------- */

/* The filter runs the model on many windows at once, in 16 bits, rounding in the window's favour.
 * It never rejects a window that the model accepts, and the few that it passes are checked exactly.
 *
 * It goes in steps, each of which may reject. Neighbouring windows share a vector while enough of
 * them live. The rest wait at a station until they fill a batch, whose corners are then transposed
 * so that the windows share vectors again.
 *
 * After the steps come the proofs, one for each stage of a cascade. A proof rounds against the
 * window, and spares the exact check the stages that surely accept. */
typedef struct {
    int32_t code;    /* where its code starts; -1 after the last step, and after the last proof */
    int32_t queue;   /* the station before it, or -1 */
    int32_t leave;   /* windows leave for the station when at most this many 256ths of a vector live */
} step_row;

/* A word of the code that names a corner. It counts quarter vectors into a batch, which x86 scales
 * for free; for bands it is rewritten when a scan starts, as only then is the vector width known. */
typedef struct {
    uint32_t word;
    uint16_t x, y, plane;
} corner_row;

typedef struct {
    const step_row *steps;
    const uint32_t *code;
    const int32_t *band_size;  /* the words of the code that bands run, and the corners among them */
    const corner_row *corners;
    const int32_t *chunks;     /* the runs of 8, 4 and 2 corners in a batch; -1 ends each list */
} filter_tables;
