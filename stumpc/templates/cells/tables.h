/* ---- The tables that describe a detector ------------------------------------------------- */

#define BOX_BITS 6 /* of fraction, in a box's window pixels */

typedef struct {
    overlap_limits limits;
    int32_t merge, pooled;
} suppression_row;

typedef struct {
    int32_t cell_bits, colour, stretches_tones, columns, rows;
    int32_t views, has_view_rules;
    int32_t shares_batches;                        /* is each view all tail, so that one batch serves them all? */
    int32_t overhang;                              /* the share of a box that may leave the frame */
    int32_t own_angle;                             /* the degrees that one scan covers, each way */
    int32_t tap_count, feature_taps;               /* that the scan reads, in `taps` and `features` */
    int32_t makes_quarter_turns;                   /* can it turn its taps, and not the frame? */
    int32_t stages, proposal_votes;                /* the second stages, and what a group needs to reach one */
    int32_t thins_proposals;                       /* must a second stage see them all at once? */
    suppression_row grouping;
} detector_row;

/* Full trees on a crop. The answer at level n is bit n of the leaf's number, and a leaf has a byte for
 * each output. With a test for each level they are oblivious; else level n has 2^n tests. */
typedef struct {
    int32_t count, depth, tests, outputs;
    int32_t first_test, first_leaf;
} trees_row;

typedef struct {
    int32_t first_step, steps;
    int32_t stretched; /* or else its crops are turned */
    int32_t first_shape, weight, bias;
    trees_row shape_regression;
} stage_row;

typedef struct {
    int32_t cell_bits, columns, rows;
    int32_t width, height; /* of the proposal's box in the crop */
    int32_t unit, carry, floor, mirrored;
    int32_t first_class, first_exit, suppresses;
    trees_row classifier, regression;
    suppression_row suppression;
} step_row;

/* One output of a classifier. With a label of -1, the view's stays. */
typedef struct {
    int32_t label, bias;
} class_row;

/* After so many trees, a crop leaves unless an output has this total. Each classifier ends with one. */
typedef struct {
    int32_t trees, total;
} exit_row;

/* A class, shape or pose. */
typedef struct {
    int64_t least_pitch, most_pitch;  /* the scales that it is tried at by default */
    int32_t left, top, width, height; /* the object's box in the window */
    int32_t first_column, first_row, end_column, end_row; /* the cells that it reads */
    int32_t label, weight;
    int32_t stage; /* the second stage that its groups go to, or -1 */
    int32_t angle;
    direction leaning;
    int32_t rule;       /* the part that follows part 0, or 0 for none */
    int32_t tail;       /* the rest of its last sum, which runs in batches, or 0 */
    int32_t regression; /* the part that moves its box, or 0 */
    int32_t is_exact;   /* or else its parts only filter windows for the exact rules */
} view_row;

enum { PART_SUM, PART_ALL, PART_ANY };

/* A sum spans rounds, and the others parts. A sum's score is its total times `unit`, plus `bias`. */
typedef struct {
    int32_t kind, first, count;
    int32_t narrow_rounds; /* in so many rounds the total surely fits 16 bits */
    int32_t first_tap, first_byte;
    int32_t threshold, unit, bias;
} part_row;

/* Some full trees of one depth. After them, a total below the floor rejects. */
typedef struct {
    int32_t floor;
    uint8_t depth, trees;
} round_row;

/* Node i of a tree leads to node 2i + 2 if its first tap less its second is above its threshold,
 * and else to node 2i + 1. The tree's bytes are its thresholds, and then its leaves: all their first
 * numbers, all their second, and so on. */
typedef struct {
    const detector_row *detector;
    const view_row *views;
    const stage_row *stages;
    const step_row *steps;
    const class_row *classes;
    const exit_row *exits;
    const int32_t *shapes;     /* a box's centre and size, and then each landmark */
    const uint16_t *crop_taps; /* two for each test */
    const int8_t *crop_thresholds, *crop_leaves;
    const part_row *parts; /* the first tests, which all views share, are part 0 */
    const round_row *rounds;
    const tap_type *taps;
    const tap_type *packed_taps; /* the same, for a batch */
    const int8_t *bytes;
    const tap_type *features; /* the two taps of each feature of the exact rules */
} forest_tables;
