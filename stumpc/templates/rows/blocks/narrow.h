/* ---- Blocks of rows with any vectors of 16 bytes ----------------------------------------- */

#define PICKED_WORDS 2

INLINE value_vec load_quads(const char *cell, ptrdiff_t stride, size_t cell_bytes)
{
    value_vec quad = {0};
    int i;
    (void)stride;
    EACH(i, 4)
        quad[i] = (float)read_cell(cell + (size_t)i * cell_bytes, cell_bytes);
    return quad;
}

INLINE value_vec zip_fronts(value_vec a, value_vec b) { return (value_vec){a[0], b[0], a[1], b[1]}; }
INLINE value_vec zip_backs(value_vec a, value_vec b) { return (value_vec){a[2], b[2], a[3], b[3]}; }

/* Only a label's lowest bit is of use here, and no lane needs a shift of its own to find that. */
INLINE word_vec widen_labels(const uint8_t *labels)
{
    int32_t four;
    memcpy(&four, labels, sizeof four);
    return (four & (word_vec){1, 1 << 8, 1 << 16, 1 << 24}) != 0;
}

INLINE byte_vec narrow_ranks(const word_vec *ranks)
{
    typedef uint16_t sixteen __attribute__((vector_size(32)));
    const vec halves[2] = {narrow((wide)ranks[0], (wide)ranks[1]), narrow((wide)ranks[2], (wide)ranks[3])};
    sixteen all;
    memcpy(&all, halves, sizeof all);
    return __builtin_convertvector(all, byte_vec);
}

enum { PERMUTED_WORDS = 1 };

INLINE value_vec permute_words(const float *table, int count, word_vec places)
{
    int32_t word;
    (void)count, (void)places;
    memcpy(&word, table, sizeof word);
    return (value_vec)(word + (word_vec){0});
}

INLINE value_vec by_bit(word_vec places, int bit, value_vec clear, value_vec set)
{
    return (value_vec)((word_vec)set ^ (((word_vec)set ^ (word_vec)clear) & ((places & bit) == 0)));
}

INLINE total_vec join_halves(value_vec lows, value_vec highs, int part)
{
    return (total_vec)(part ? zip_backs(lows, highs) : zip_fronts(lows, highs));
}

INLINE byte_vec raise_above(byte_vec labels, byte_vec plane, rank_vec bar, byte_vec least)
{
    const byte_vec raised = (byte_vec)((rank_vec)plane > bar) & least;
#if defined(__SSE2__) && !defined(__clang__) /* only Clang finds this instruction by itself */
    typedef char chars __attribute__((vector_size(16)));
    return (byte_vec)__builtin_ia32_pmaxub128((chars)labels, (chars)raised);
#else
    return labels ^ ((labels ^ raised) & (byte_vec)(raised > labels));
#endif
}
