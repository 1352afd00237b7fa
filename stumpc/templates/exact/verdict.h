/* ---- What a rule is asked, and what it answers ------------------------------------------- */

typedef enum {
    TO_DECIDE, /* by the quickest way */
    TO_COUNT,  /* by the model's own way, to measure its path */
    TO_SCORE,  /* also run the originals that a shortened model keeps for their scores */
    TO_SKIP    /* as if the model had never been shortened */
} purpose;

/* The score is total - bar. */
typedef struct {
    total_type total, bar;
    int32_t tests;
    int32_t view;  /* the surest view of the last noisy-OR */
    int32_t stage; /* the place of the last rule tried in the outermost cascade */
    uint64_t proven; /* given, not answered: a bit for each rule of that cascade known to accept */
} verdict;

typedef enum { REJECTED, ACCEPTED, ACCEPTED_EARLY } decision;

/* Code for the first n terms of a longer sum returns UNFINISHED + n, and leaves its total. */
#define UNFINISHED 3

static inline decision conclude(verdict *out, total_type total, total_type bar, decision if_reached)
{
    out->total = total;
    out->bar = bar;
    return total >= bar ? if_reached : REJECTED;
}
