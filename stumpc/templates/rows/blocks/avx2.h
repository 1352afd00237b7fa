/* ---- Blocks of rows with AVX2 ------------------------------------------------------------ */

#define PICKED_WORDS (128 / (int)sizeof(sum_type))

INLINE __m128 one_quad(const void *cell, size_t cell_bytes)
{
    return cell_bytes == sizeof(float) ? _mm_loadu_ps((const float *)cell)
                                       : _mm256_cvtpd_ps(_mm256_loadu_pd((const double *)cell));
}

INLINE value_vec load_quads(const char *cell, ptrdiff_t stride, size_t cell_bytes)
{
    const __m256 low = _mm256_castps128_ps256(one_quad(cell, cell_bytes));
    return (value_vec)_mm256_insertf128_ps(low, one_quad(cell + stride, cell_bytes), 1);
}

INLINE value_vec zip_fronts(value_vec a, value_vec b) { return (value_vec)_mm256_unpacklo_ps((__m256)a, (__m256)b); }
INLINE value_vec zip_backs(value_vec a, value_vec b) { return (value_vec)_mm256_unpackhi_ps((__m256)a, (__m256)b); }

INLINE word_vec widen_labels(const uint8_t *labels)
{
    return (word_vec)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)(const void *)labels));
}

INLINE byte_vec narrow_ranks(const word_vec *ranks)
{
    const __m256i low = _mm256_packus_epi32((__m256i)ranks[0], (__m256i)ranks[1]);
    const __m256i high = _mm256_packus_epi32((__m256i)ranks[2], (__m256i)ranks[3]);
    const word_vec order = {0, 4, 1, 5, 2, 6, 3, 7};
    return (byte_vec)_mm256_permutevar8x32_epi32(_mm256_packus_epi16(low, high), (__m256i)order);
}

enum { PERMUTED_WORDS = 8 };

INLINE value_vec permute_words(const float *table, int count, word_vec places)
{
    (void)count;
    return (value_vec)_mm256_permutevar8x32_ps(_mm256_loadu_ps(table), (__m256i)places);
}

INLINE value_vec by_bit(word_vec places, int bit, value_vec clear, value_vec set)
{
    const __m256i signs = _mm256_slli_epi32((__m256i)places, __builtin_clz((unsigned)bit));
    return (value_vec)_mm256_blendv_ps((__m256)clear, (__m256)set, (__m256)signs);
}

INLINE total_vec join_halves(value_vec lows, value_vec highs, int part)
{
    const __m256 fronts = (__m256)zip_fronts(lows, highs), backs = (__m256)zip_backs(lows, highs);
    return (total_vec)(part ? _mm256_permute2f128_ps(fronts, backs, 0x31) : _mm256_permute2f128_ps(fronts, backs, 0x20));
}

INLINE byte_vec raise_above(byte_vec labels, byte_vec plane, rank_vec bar, byte_vec least)
{
    return (byte_vec)_mm256_max_epu8((__m256i)labels, (__m256i)((byte_vec)((rank_vec)plane > bar) & least));
}
