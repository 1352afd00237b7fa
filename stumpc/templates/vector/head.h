/* ---- The head: the filter's first steps, which nearly every window takes ----------------- */

/* Left alone, the C compiler would start every node at once, and run out of registers. */
INLINE void end_node(vector_group *v, const int kind)
{
    if (kind == LBP) /* Haar features share enough corners to be worth keeping them */
        __asm__("" : "+r"(v->windows[0]));
    v->penalty[0] = settled(v->penalty[0]);
}

/* The tail is a place in the step's numbers. The other arguments before the value are slots. */
#define WINDOWS v->windows[0], step
#define ADD_STUMP(kind, tail, value) add_stump_penalty(v, 0, kind, value, at.numbers + tail), end_node(v, kind)
#define ADD_TWIG(kind, tail, here, value) add_twig_penalty(v, 0, kind, value, at.numbers + tail, slots[here]), end_node(v, kind)
#define ADD_FORK(kind, tail, here, below, above, value) \
    add_fork_penalty(v, 0, kind, value, at.numbers + tail, slots[here], slots + below, slots + above), end_node(v, kind)

#define SORT_BY_NODES(add_nodes, step)                                \
    for (from = b->going; from < end; from++) {                       \
        vector_group v;                                               \
        open_group(b, from, 1, &v);                                   \
        v.penalty[0] = opening_penalty(at.numbers, v.penalty[0]);     \
        add_nodes(&v, at, step);                                      \
        v.alive[0] &= passing_lanes(at.numbers, v.penalty[0]);        \
        close_group(b, from, 1, &v, &sorter);                         \
    }

/* As `run_band_step`, once for each distance between windows. */
#define RUN_HEAD_STEP(add_nodes)                                      \
    band_sorter sorter = begin_step(b);                               \
    const live_vector *from, *end = b->going + b->count;              \
    if (SPARSE || b->step == 2)                                       \
        SORT_BY_NODES(add_nodes, 2)                                   \
    else                                                              \
        SORT_BY_NODES(add_nodes, 1)                                   \
    end_step(b, sorter)

typedef struct {
    void (*run)(band *, step_words);
} head_code;
