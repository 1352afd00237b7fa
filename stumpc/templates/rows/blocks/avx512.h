/* ---- Blocks of rows with AVX-512 --------------------------------------------------------- */

#define PICKED_WORDS 256

INLINE __m256 two_quads(const char *cell, ptrdiff_t stride, size_t cell_bytes)
{
    const void *first = cell, *second = cell + stride;
    if (cell_bytes == sizeof(float))
        return (__m256)_mm256_inserti128_si256(_mm256_castsi128_si256(block_at(first)), block_at(second), 1);
    return _mm512_cvtpd_ps(_mm512_insertf64x4(_mm512_castpd256_pd512(_mm256_loadu_pd((const double *)first)),
                                              _mm256_loadu_pd((const double *)second), 1));
}

INLINE value_vec load_quads(const char *cell, ptrdiff_t stride, size_t cell_bytes)
{
    const __m256d low = (__m256d)two_quads(cell, stride, cell_bytes);
    const __m256d high = (__m256d)two_quads(cell + 2 * stride, stride, cell_bytes);
    return (value_vec)_mm512_insertf64x4(_mm512_castpd256_pd512(low), high, 1);
}

INLINE value_vec zip_fronts(value_vec a, value_vec b) { return (value_vec)_mm512_unpacklo_ps((__m512)a, (__m512)b); }
INLINE value_vec zip_backs(value_vec a, value_vec b) { return (value_vec)_mm512_unpackhi_ps((__m512)a, (__m512)b); }

INLINE word_vec widen_labels(const uint8_t *labels)
{
    return (word_vec)_mm512_cvtepu8_epi32(block_at(labels));
}

INLINE byte_vec narrow_ranks(const word_vec *ranks)
{
    const __m512i low = _mm512_packus_epi32((__m512i)ranks[0], (__m512i)ranks[1]);
    const __m512i high = _mm512_packus_epi32((__m512i)ranks[2], (__m512i)ranks[3]);
    const word_vec order = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    return (byte_vec)_mm512_permutexvar_epi32((__m512i)order, _mm512_packus_epi16(low, high));
}

enum { PERMUTED_WORDS = 32 };

INLINE value_vec permute_words(const float *table, int count, word_vec places)
{
    if (count <= 16)
        return (value_vec)_mm512_permutexvar_ps((__m512i)places, _mm512_loadu_ps(table));
    return (value_vec)_mm512_permutex2var_ps(_mm512_loadu_ps(table), (__m512i)places, _mm512_loadu_ps(table + 16));
}

INLINE value_vec by_bit(word_vec places, int bit, value_vec clear, value_vec set)
{
    const __mmask16 is_set = _mm512_test_epi32_mask((__m512i)places, _mm512_set1_epi32(bit));
    return (value_vec)_mm512_mask_blend_ps(is_set, (__m512)clear, (__m512)set);
}

INLINE total_vec join_halves(value_vec lows, value_vec highs, int part)
{
    const word_vec order = (word_vec){0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23} + 8 * part;
    return (total_vec)_mm512_permutex2var_ps((__m512)lows, (__m512i)order, (__m512)highs);
}

INLINE void descend(word_vec *places, value_vec *passed, value_vec thresholds, value_vec values)
{
    const __mmask16 reached = _mm512_cmp_ps_mask((__m512)thresholds, (__m512)values, _CMP_LE_OQ);
    const __m512i doubled = (__m512i)(*places + *places);
    *places = (word_vec)_mm512_mask_sub_epi32(doubled, reached, doubled, _mm512_set1_epi32(-1));
    *passed = (value_vec)_mm512_mask_mov_ps((__m512)*passed, reached, (__m512)thresholds);
}

INLINE int all_below(const value_vec *lows, const value_vec *highs)
{
    __mmask16 below[2] = {0xffff, 0xffff};
    int k;
    EACH(k, SEARCHES)
        below[k % 2] = _mm512_mask_cmp_ps_mask(below[k % 2], (__m512)lows[k], (__m512)highs[k], _CMP_LT_OQ);
    return (below[0] & below[1]) == 0xffff;
}

INLINE byte_vec raise_above(byte_vec labels, byte_vec plane, rank_vec bar, byte_vec least)
{
    const __mmask64 above = _mm512_cmpgt_epi8_mask((__m512i)plane, (__m512i)bar);
    return (byte_vec)_mm512_mask_max_epu8((__m512i)labels, above, (__m512i)labels, (__m512i)least);
}
