/* ---- Arithmetic on lanes of 16 bits. With no vectors, there is one lane. ----------------- */

#if !VECTOR_BYTES
#define LANES 1
#define LANE(v, i) (v)
#define PICKS_BYTES 0
#define INLINE HOT
#define UNROLLED

typedef uint16_t vec;

INLINE vec load(const void *from)
{
    vec v;
    memcpy(&v, from, sizeof v);
    return v;
}

INLINE void store(void *to, vec v) { memcpy(to, &v, sizeof v); }
INLINE void store_bytes(uint8_t *to, vec v) { *to = (uint8_t)v; }
INLINE vec each_lane(int32_t value) { return (vec)value; }
INLINE vec greater(vec a, vec b) { return (vec)(0 - ((int16_t)a > (int16_t)b)); }
INLINE vec greatest(vec a, vec b) { return (int16_t)a > (int16_t)b ? a : b; }
INLINE vec least(vec a, vec b) { return (int16_t)a > (int16_t)b ? b : a; }
INLINE vec magnitude(vec v) { return (vec)((int16_t)v < 0 ? -v : v); }
INLINE vec shift_signed(vec v, int bits) { return (vec)((int16_t)v >> bits); }
INLINE vec high_product(vec a, vec b) { return (vec)((int32_t)(int16_t)a * (int16_t)b >> 16); }
INLINE vec quotient(int32_t dividend, vec v) { return (vec)(dividend / v); }
INLINE vec add_pairs(vec a, vec b) { return (vec)(a + b); }
INLINE vec weigh_bytes(vec v, vec by) { return (vec)((v & 255) * (by & 255) + (v >> 8) * (by >> 8)); }
#else
#define LANE(v, i) (v)[i]
#ifdef PLAIN_PICK
#define PICKS_BYTES 0
#else
#define PICKS_BYTES 1 /* is `pick_bytes` one instruction? */
#endif

typedef int8_t byte_vec __attribute__((vector_size(VECTOR_BYTES)));
typedef uint8_t half_vec __attribute__((vector_size(LANES)));

INLINE vec each_lane(int32_t value) { return (vec){0} + (uint16_t)value; }
INLINE vec shift_signed(vec v, int bits) { return (vec)((signed_vec)v >> bits); }

INLINE byte_vec difference_of_bytes(const uint8_t *a, const uint8_t *b)
{
    typedef uint8_t wrapping __attribute__((vector_size(VECTOR_BYTES)));
    return (byte_vec)((wrapping)load(a) - (wrapping)load(b));
}

/* Rounded down. Floats hold the quotient closely enough while the dividend is below 2^23. */
INLINE vec quotient(int32_t dividend, vec v)
{
    const real even = (float)dividend / __builtin_convertvector((signed_wide)v & 0xffff, real);
    const real odd = (float)dividend / __builtin_convertvector((signed_wide)((wide)v >> 16), real);
    return (vec)((wide)__builtin_convertvector(even, signed_wide) |
                 (wide)__builtin_convertvector(odd, signed_wide) << 16);
}

#if VECTOR_BYTES == 64
INLINE vec greatest(vec a, vec b) { return (vec)_mm512_max_epi16((__m512i)a, (__m512i)b); }
INLINE vec least(vec a, vec b) { return (vec)_mm512_min_epi16((__m512i)a, (__m512i)b); }
INLINE vec magnitude(vec v) { return (vec)_mm512_abs_epi16((__m512i)v); }
INLINE vec weigh_bytes(vec v, vec by) { return (vec)_mm512_maddubs_epi16((__m512i)v, (__m512i)by); }
#elif VECTOR_BYTES == 32
INLINE vec greatest(vec a, vec b) { return (vec)_mm256_max_epi16((__m256i)a, (__m256i)b); }
INLINE vec least(vec a, vec b) { return (vec)_mm256_min_epi16((__m256i)a, (__m256i)b); }
INLINE vec magnitude(vec v) { return (vec)_mm256_abs_epi16((__m256i)v); }
INLINE vec weigh_bytes(vec v, vec by) { return (vec)_mm256_maddubs_epi16((__m256i)v, (__m256i)by); }
#else
#if defined(PLAIN_VECTORS) || defined(__wasm_simd128__)
INLINE vec greatest(vec a, vec b) { return b ^ ((a ^ b) & greater(a, b)); }
INLINE vec least(vec a, vec b) { return a ^ ((a ^ b) & greater(a, b)); }
#elif defined(__ARM_NEON)
INLINE vec greatest(vec a, vec b) { return (vec)vmaxq_s16((int16x8_t)a, (int16x8_t)b); }
INLINE vec least(vec a, vec b) { return (vec)vminq_s16((int16x8_t)a, (int16x8_t)b); }
#else
INLINE vec greatest(vec a, vec b) { return (vec)_mm_max_epi16((__m128i)a, (__m128i)b); }
INLINE vec least(vec a, vec b) { return (vec)_mm_min_epi16((__m128i)a, (__m128i)b); }
#endif
INLINE vec magnitude(vec v) { return greatest(v, -v); }

/* Each lane's two bytes times those of `by`, added. */
INLINE vec weigh_bytes(vec v, vec by) { return (v & 255) * (by & 255) + (v >> 8) * (by >> 8); }
#endif

/* Some signed bytes from here, as 16 bits each. */
#define WIDENED (VECTOR_BYTES > 16 ? 16 : 8)
typedef int16_t widened __attribute__((vector_size(2 * WIDENED)));

INLINE widened widen(const int8_t *from)
{
#if VECTOR_BYTES > 16
    return (widened)_mm256_cvtepi8_epi16(_mm_loadu_si128((const __m128i *)(const void *)from));
#else
    int8_t bytes __attribute__((vector_size(WIDENED)));
    __builtin_memcpy(&bytes, from, sizeof bytes);
    return __builtin_convertvector(bytes, widened);
#endif
}

/* Byte i of the 16 from here, in every byte. With a shuffle, one load serves them all. */
INLINE byte_vec byte_of_block(const int8_t *block, int32_t i)
{
    const byte_vec none = {0};
    return PICKS_BYTES ? (byte_vec)pick_bytes(repeat_block(block), each_lane(0x0101 * i)) : none + block[i];
}

/* `zip_bytes` interleaves the low, or the high, halves of each block. */
#if VECTOR_BYTES == 64
INLINE uint32_t lanes_above(vec a, vec b) { return _mm512_cmpgt_epi16_mask((__m512i)a, (__m512i)b); }

INLINE vec zip_bytes(vec a, vec b, int high)
{
    return (vec)(high ? _mm512_unpackhi_epi8((__m512i)a, (__m512i)b) : _mm512_unpacklo_epi8((__m512i)a, (__m512i)b));
}
#else
INLINE uint32_t lanes_above(vec a, vec b) { return lane_bits(greater(a, b)); }

INLINE vec zip_bytes(vec a, vec b, int high)
{
#if VECTOR_BYTES == 32
    return (vec)(high ? _mm256_unpackhi_epi8((__m256i)a, (__m256i)b) : _mm256_unpacklo_epi8((__m256i)a, (__m256i)b));
#elif defined(__clang__)
    return (vec)(high ? __builtin_shufflevector((byte_vec)a, (byte_vec)b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31)
                      : __builtin_shufflevector((byte_vec)a, (byte_vec)b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23));
#else
    const byte_vec low = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};
    return (vec)__builtin_shuffle((byte_vec)a, (byte_vec)b, high ? low + 8 : low);
#endif
}
#endif

#if VECTOR_BYTES == 32
INLINE vec add_pairs(vec a, vec b)
{
    return (vec)_mm256_permute4x64_epi64(_mm256_hadd_epi16((__m256i)a, (__m256i)b), 0xd8);
}

INLINE void store_bytes(uint8_t *to, vec v)
{
    const __m128i high = _mm256_extracti128_si256((__m256i)v, 1);
    _mm_storeu_si128((__m128i *)(void *)to, _mm_packus_epi16(_mm256_castsi256_si128((__m256i)v), high));
}

INLINE byte_vec choose_bytes(byte_vec mask, byte_vec set, byte_vec clear)
{
    return (byte_vec)_mm256_blendv_epi8((__m256i)clear, (__m256i)set, (__m256i)mask);
}
#else
/* The sums of neighbouring lanes, first of a and then of b. */
INLINE vec add_pairs(vec a, vec b)
{
    return narrow(((wide)a + ((wide)a << 16)) >> 16, ((wide)b + ((wide)b << 16)) >> 16);
}

/* Each lane, which is below 256, as one byte. */
INLINE void store_bytes(uint8_t *to, vec v)
{
    const half_vec bytes = __builtin_convertvector(v, half_vec);
    __builtin_memcpy(to, &bytes, sizeof bytes);
}

INLINE byte_vec choose_bytes(byte_vec mask, byte_vec set, byte_vec clear) { return (mask & set) | (~mask & clear); }
#endif
#endif

INLINE vec clamped(vec v, int32_t low, int32_t high) { return least(greatest(v, each_lane(low)), each_lane(high)); }
