/* ---- DCT features ---------------------------------------------------------------------------
 *
 * Column i of the model's rows is the feature DCTS[i]. ACROSS and DOWN hold a line of whole-number
 * cosines for each frequency, so every total is exact in any order.
 */

typedef struct {
    uint8_t channel, u, v;
    uint8_t pass; /* down the window, which features of one channel and v share */
} dct_row;

/* A stump in whole numbers. A total below the floor rejects, and one from the ceiling on accepts. */
typedef struct {
    float threshold;
    int32_t column, yes, no, floor, ceiling;
} exit_row;
