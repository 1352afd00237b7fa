/* ---- Sets of lanes, and the other operations that differ with AVX-512 -------------------- */

#define EVERY_LANE (0xffffffffu >> (32 - LANES))

#if VECTOR_BYTES == 64
typedef __mmask32 lane_mask;

INLINE lane_mask where_greater(vec a, vec b) { return _mm512_cmpgt_epi16_mask(RAW(a), RAW(b)); }
INLINE lane_mask where_not_greater(vec a, vec b) { return _mm512_cmple_epi16_mask(RAW(a), RAW(b)); }
INLINE uint32_t bits_of(lane_mask mask) { return mask; }
INLINE lane_mask mask_of(uint32_t bits) { return bits; }
INLINE vec add_where(lane_mask mask, vec a, vec b) { return (vec)_mm512_mask_add_epi16(RAW(a), mask, RAW(a), RAW(b)); }

/* The lanes of `low` and then of `high` that `places` name. */
INLINE vec pick_lanes(vec low, vec high, vec places)
{
    return (vec)_mm512_permutex2var_epi16(RAW(low), RAW(places), RAW(high));
}

INLINE vec lane_numbers(void)
{
    return (vec){0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31};
}

/* Every second lane of a and then of b, each starting with lane 0 or 1. */
INLINE vec alternate_lanes(vec a, int a_start, vec b, int b_start)
{
    const vec of_b = lane_numbers() >> 4;
    return pick_lanes(a, b, 2 * lane_numbers() + (uint16_t)a_start + of_b * (uint16_t)(b_start - a_start));
}

/* Block j of vector i changes places with block i of vector j. */
INLINE void transpose_blocks(vec *v)
{
    const __m512i a = _mm512_shuffle_i32x4(RAW(v[0]), RAW(v[1]), 0x44), b = _mm512_shuffle_i32x4(RAW(v[0]), RAW(v[1]), 0xee);
    const __m512i c = _mm512_shuffle_i32x4(RAW(v[2]), RAW(v[3]), 0x44), d = _mm512_shuffle_i32x4(RAW(v[2]), RAW(v[3]), 0xee);
    v[0] = (vec)_mm512_shuffle_i32x4(a, c, 0x88);
    v[1] = (vec)_mm512_shuffle_i32x4(a, c, 0xdd);
    v[2] = (vec)_mm512_shuffle_i32x4(b, d, 0x88);
    v[3] = (vec)_mm512_shuffle_i32x4(b, d, 0xdd);
}
#else
typedef vec lane_mask;

INLINE lane_mask where_greater(vec a, vec b) { return greater(a, b); }
INLINE lane_mask where_not_greater(vec a, vec b) { return ~greater(a, b); }
INLINE uint32_t bits_of(lane_mask mask) { return lane_bits(mask); }
INLINE vec add_where(lane_mask mask, vec a, vec b) { return a + (mask & b); }

INLINE lane_mask mask_of(uint32_t bits)
{
    static const uint16_t powers[16] = {1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384, 32768};
    return (vec)((load(powers) & (uint16_t)bits) == load(powers));
}

INLINE vec alternate_lanes(vec a, int a_start, vec b, int b_start)
{
#if VECTOR_BYTES == 16
    if (a_start == b_start)
        return a_start ? SHUFFLE(a, b, 1, 3, 5, 7, 9, 11, 13, 15) : SHUFFLE(a, b, 0, 2, 4, 6, 8, 10, 12, 14);
#endif
    return narrow((wide)a >> 16 * a_start & 0xffff, (wide)b >> 16 * b_start & 0xffff);
}

INLINE void transpose_blocks(vec *v)
{
#if VECTOR_BYTES == 32
    const vec low = (vec)_mm256_permute2x128_si256(RAW(v[0]), RAW(v[1]), 0x20);
    v[1] = (vec)_mm256_permute2x128_si256(RAW(v[0]), RAW(v[1]), 0x31);
    v[0] = low;
#endif
    (void)v;
}
#endif

#if VECTOR_BYTES == 32
/* As `constant` of two words in a row. */
INLINE void constant_pair(const uint32_t *words, vec *both)
{
    typedef uint64_t pairs __attribute__((vector_size(VECTOR_BYTES)));
    uint64_t pair;
    vec mixed;
    memcpy(&pair, words, sizeof pair);
    mixed = settled((vec)((pairs){0} + pair));
    both[0] = pick_bytes(mixed, constant(0x03020100));
    both[1] = pick_bytes(mixed, constant(0x07060504));
}
#endif

/* The signed products of a and b, added in pairs. */
INLINE wide pair_products(vec a, vec b)
{
#if VECTOR_BYTES == 64
    return (wide)_mm512_madd_epi16(RAW(a), RAW(b));
#elif VECTOR_BYTES == 32
    return (wide)_mm256_madd_epi16(RAW(a), RAW(b));
#elif defined(PLAIN_VECTORS)
    return (wide)(((signed_wide)((wide)a << 16) >> 16) * ((signed_wide)((wide)b << 16) >> 16) +
                  ((signed_wide)a >> 16) * ((signed_wide)b >> 16));
#elif defined(__ARM_NEON)
    const int16x8_t x = (int16x8_t)a, y = (int16x8_t)b;
    return (wide)vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y));
#elif defined(__wasm_simd128__)
    return (wide)wasm_i32x4_dot_i16x8((v128_t)a, (v128_t)b);
#else
    return (wide)_mm_madd_epi16((__m128i)a, (__m128i)b);
#endif
}
