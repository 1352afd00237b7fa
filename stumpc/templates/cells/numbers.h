/* ---- Scores, as callers get them and as votes count them --------------------------------- */

#define SCORE_BITS 8         /* of fraction, in scores, votes and shares */
#define MOST_SCORE (1 << 18) /* in a vote, so that no total overflows */

#if INTEGER
typedef int64_t score_type;

#define THOUSANDTHS(scale_factor) (scale_factor)
#define MIN_SCALE_FACTOR 1001

static inline score_type as_score(int64_t fixed) { return fixed * ((int64_t)1 << TOTAL_BITS) >> SCORE_BITS; }
static inline int64_t as_fixed(score_type score) { return score * (1 << SCORE_BITS) >> TOTAL_BITS; }
#else
typedef double score_type;

#define THOUSANDTHS(scale_factor) (1000 * (scale_factor) + 0.5)
#define MIN_SCALE_FACTOR 1.001

static inline score_type as_score(int64_t fixed) { return (double)fixed / (1 << SCORE_BITS); }
static inline int64_t as_fixed(score_type score) { return (int64_t)(score * (1 << SCORE_BITS)); }
#endif

static inline int64_t held(int64_t value, int64_t most) { return value < -most ? -most : value > most ? most : value; }

/* One plus a window's score. */
static inline int64_t strength_of(score_type score)
{
    return (1 << SCORE_BITS) + (score < 0 ? 0 : score > as_score(MOST_SCORE) ? MOST_SCORE : as_fixed(score));
}
