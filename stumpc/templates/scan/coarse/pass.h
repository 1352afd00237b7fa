/* A window that passes `stages` stages is a seed, and is followed up to stage `last`. A cell of
 * windows needs `votes` from the seeds, which are hits. */
typedef struct {
    int32_t stages, last, votes;
    const void *seeds;
    size_t seed_count;
} coarse_pass;
