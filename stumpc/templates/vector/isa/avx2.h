/* ---- AVX2 -------------------------------------------------------------------------------- */

#define RAW(v) ((__m256i)(v))

INLINE __m128i block_at(const void *from) { return _mm_loadu_si128((const __m128i *)from); }
INLINE vec repeat_block(const void *from) { return (vec)_mm256_broadcastsi128_si256(block_at(from)); }

/* A blend, since an insertion would compete with the shuffles that follow. */
INLINE vec load_blocks(const uint8_t *base, const int32_t *offsets)
{
    const __m256i low = _mm256_castsi128_si256(block_at(base + offsets[0]));
    return (vec)_mm256_blend_epi32(low, RAW(repeat_block(base + offsets[1])), 0xf0);
}

INLINE vec high_product(vec a, vec b) { return (vec)_mm256_mulhi_epi16(RAW(a), RAW(b)); }
INLINE vec average(vec a, vec b) { return (vec)_mm256_avg_epu16(RAW(a), RAW(b)); }
INLINE vec pick_bytes(vec from, vec places) { return (vec)_mm256_shuffle_epi8(RAW(from), RAW(places)); }
INLINE vec zip_low(vec a, vec b) { return (vec)_mm256_unpacklo_epi16(RAW(a), RAW(b)); }
INLINE vec zip_high(vec a, vec b) { return (vec)_mm256_unpackhi_epi16(RAW(a), RAW(b)); }
INLINE real square_root(real v) { return (real)_mm256_sqrt_ps((__m256)v); }

INLINE vec narrow(wide a, wide b)
{
    return (vec)_mm256_permute4x64_epi64(_mm256_packus_epi32(RAW(a), RAW(b)), 0xd8);
}

INLINE uint32_t lane_bits(vec mask)
{
    const __m128i high = _mm256_extracti128_si256(RAW(mask), 1);
    return (uint32_t)_mm_movemask_epi8(_mm_packs_epi16(_mm256_castsi256_si128(RAW(mask)), high));
}

INLINE vec running_sums(vec v, vec *carry)
{
    vec totals, swapped;
    v += (vec)_mm256_slli_epi64(RAW(v), 16);
    v += (vec)_mm256_slli_epi64(RAW(v), 32);
    v += pick_bytes(v, (vec)_mm256_set_epi64x(0x0706070607060706, -1, 0x0706070607060706, -1));
    totals = pick_bytes(v, constant(0x0f0e0f0e));
    swapped = (vec)_mm256_permute2x128_si256(RAW(totals), RAW(totals), 1);
    v += *carry + (swapped & (vec)_mm256_set_epi64x(-1, -1, 0, 0));
    *carry += totals + swapped;
    return v;
}

INLINE wide running_wide_sums(wide v, wide *carry)
{
    wide totals, swapped;
    v += (wide)_mm256_slli_epi64(RAW(v), 32);
    v += (wide)pick_bytes((vec)v, (vec)_mm256_set_epi64x(0x0706050407060504, -1, 0x0706050407060504, -1));
    totals = (wide)_mm256_shuffle_epi32(RAW(v), 0xff);
    swapped = (wide)_mm256_permute2x128_si256(RAW(totals), RAW(totals), 1);
    v += *carry + (swapped & (wide)_mm256_set_epi64x(-1, -1, 0, 0));
    *carry += totals + swapped;
    return v;
}
