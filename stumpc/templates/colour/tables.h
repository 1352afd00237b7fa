/* ---- DCT features ---------------------------------------------------------------------------
 *
 * Column i of the model's rows is the feature DCTS[i]. ACROSS and DOWN hold a line of whole-number
 * cosines for each frequency, so every total is exact in any order.
 */

typedef struct {
    uint8_t channel, u, v;
} dct_row;
