/* ---- AVX-512 ----------------------------------------------------------------------------- */

#define RAW(v) ((__m512i)(v))
#define BLOCKS_UP(v, blocks) _mm512_maskz_shuffle_i32x4((uint16_t)(0xffff << 4 * blocks), RAW(v), RAW(v), (0xe4 << 2 * blocks) & 0xff)

INLINE __m128i block_at(const void *from) { return _mm_loadu_si128((const __m128i *)from); }
INLINE vec repeat_block(const void *from) { return (vec)_mm512_broadcast_i32x4(block_at(from)); }

INLINE vec load_blocks(const uint8_t *base, const int32_t *offsets)
{
    __m512i v = _mm512_broadcast_i32x4(block_at(base + offsets[0]));
    v = _mm512_inserti32x4(v, block_at(base + offsets[1]), 1);
    v = _mm512_inserti32x4(v, block_at(base + offsets[2]), 2);
    return (vec)_mm512_inserti32x4(v, block_at(base + offsets[3]), 3);
}

INLINE vec high_product(vec a, vec b) { return (vec)_mm512_mulhi_epi16(RAW(a), RAW(b)); }
INLINE vec average(vec a, vec b) { return (vec)_mm512_avg_epu16(RAW(a), RAW(b)); }
INLINE vec pick_bytes(vec from, vec places) { return (vec)_mm512_shuffle_epi8(RAW(from), RAW(places)); }
INLINE vec zip_low(vec a, vec b) { return (vec)_mm512_unpacklo_epi16(RAW(a), RAW(b)); }
INLINE vec zip_high(vec a, vec b) { return (vec)_mm512_unpackhi_epi16(RAW(a), RAW(b)); }
INLINE real square_root(real v) { return (real)_mm512_sqrt_ps((__m512)v); }
INLINE uint32_t lane_bits(vec mask) { return _mm512_movepi16_mask(RAW(mask)); }

INLINE vec narrow(wide a, wide b)
{
    const __m512i order = _mm512_set_epi64(7, 5, 3, 1, 6, 4, 2, 0);
    return (vec)_mm512_permutexvar_epi64(order, _mm512_packus_epi32(RAW(a), RAW(b)));
}

/* Of lanes below 256, so that one multiplication adds up each four. Each later half then takes on
 * the last sum of the half before it. */
INLINE vec running_sums(vec v, vec *carry)
{
    const vec lanes = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                       16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31};
    const vec before = *carry;
    typedef uint64_t fours __attribute__((vector_size(64)));
    v = (vec)((fours)v * (fours)settled(constant(0x10001)));
    v += (vec)_mm512_maskz_permutexvar_epi16(0xf0f0f0f0, RAW((lanes & 24) + 3), RAW(v));
    v += (vec)_mm512_maskz_permutexvar_epi16(0xff00ff00, RAW((lanes & 16) + 7), RAW(v));
    v += (vec)_mm512_maskz_permutexvar_epi16(0xffff0000, RAW(constant(0xf000f)), RAW(v));
    *carry += (vec)_mm512_permutexvar_epi16(RAW(constant(0x1f001f)), RAW(v));
    return v + before;
}

INLINE wide running_wide_sums(wide v, wide *carry)
{
    wide own, totals;
    v += (wide)_mm512_slli_epi64(RAW(v), 32);
    v += (wide)pick_bytes((vec)v, (vec)_mm512_broadcast_i32x4(_mm_set_epi64x(0x0706050407060504, -1)));
    own = (wide)pick_bytes((vec)v, constant(0x0f0e0d0c));
    totals = own + (wide)BLOCKS_UP(own, 1);
    totals += (wide)BLOCKS_UP(totals, 2);
    v += *carry + totals - own;
    *carry += (wide)_mm512_shuffle_i32x4(RAW(totals), RAW(totals), 0xff);
    return v;
}

