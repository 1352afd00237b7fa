enum { TRACKED_PLANES = 16, COLOUR_BINS = 16384, BLOCK = 16, MOST_BATCH = 128, MOST_VIEWS = 16 };

/* A window's centre in the frame, and the steps to its next column and row. */
typedef struct {
    double x, y, u, v, down_u, down_v;
} lattice;

/* A stump's feature is the value at one offset from a sample's start, less that at another if they differ. */
typedef struct {
    int32_t first, second;
} taps;

/* Fading sums: of a learner's batches, of its mean feature in either class, and of its error. */
typedef struct {
    float batches, yes, no, wrong;
} record;

/* Below the threshold, a view's odds are divided by `factor`. Otherwise they are multiplied. */
typedef struct {
    taps feature;
    float threshold, factor;
    int32_t worst; /* the selector's learner with the most error */
} choice;

/* The positives come first. `gates` and `shares` are [view][sample]. */
typedef struct {
    const float *values;
    const int32_t *starts;
    int32_t count, positives;
    const float *gates, *shares;
} sample_batch;

typedef struct {
    uint64_t (*measure_frame)(int32_t width, int32_t height);
    void (*open_frame)(const void *source, void *memory);
    void (*cut_planes)(void *frame, const void *lattices, int32_t count, int32_t rows, int32_t columns,
                       const void *gains, void *planes);
    void (*cut_colours)(void *frame, const lattice *at, int32_t rows, int32_t columns, void *bins);
    void (*remember)(void *samples, int32_t slots, int32_t frequencies, int32_t slot, const void *spectrum, float share);
    void (*weigh_spectrum)(const void *samples, int32_t slots, int32_t frequencies, const void *weights,
                           const void *spectrum, void *result);
    void (*select_stumps)(const sample_batch *batch, int32_t rounds, int32_t views, int32_t learners,
                          const void *features, void *records, float forgetting, void *choices);
    void (*add_votes)(const void *values, const void *starts, int32_t count, int32_t rounds, int32_t views,
                      const void *choices, const void *votes, void *totals);
} tracking_calls;
