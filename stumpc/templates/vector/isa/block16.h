/* ---- Vectors of one block: NEON, WebAssembly, SSE, or plain C ---------------------------- */

#if defined(STUMPC_PLAIN_VECTORS)
#define PLAIN_VECTORS
#elif defined(__ARM_NEON) && defined(__aarch64__)
INLINE vec high_product(vec a, vec b)
{
    const int16x8_t x = (int16x8_t)a, y = (int16x8_t)b;
    const int32x4_t low = vmull_s16(vget_low_s16(x), vget_low_s16(y)), high = vmull_high_s16(x, y);
    return (vec)vuzp2q_s16((int16x8_t)low, (int16x8_t)high);
}
INLINE vec pick_bytes(vec from, vec places)
{
    return (vec)vqtbl1q_u8((uint8x16_t)from, (uint8x16_t)(places & 0x8f8f));
}
INLINE vec average(vec a, vec b) { return (vec)vrhaddq_u16((uint16x8_t)a, (uint16x8_t)b); }
INLINE real square_root(real v) { return (real)vsqrtq_f32((float32x4_t)v); }
INLINE uint32_t lane_bits(vec mask)
{
    return vaddvq_u16((uint16x8_t)(mask & (vec){1, 2, 4, 8, 16, 32, 64, 128}));
}
#elif defined(__wasm_simd128__)
INLINE vec high_product(vec a, vec b)
{
    const v128_t low = wasm_i32x4_extmul_low_i16x8((v128_t)a, (v128_t)b);
    const v128_t high = wasm_i32x4_extmul_high_i16x8((v128_t)a, (v128_t)b);
    return (vec)wasm_i16x8_shuffle(low, high, 1, 3, 5, 7, 9, 11, 13, 15);
}
INLINE vec pick_bytes(vec from, vec places)
{
    return (vec)wasm_i8x16_swizzle((v128_t)from, (v128_t)(places & 0x8f8f));
}
INLINE vec average(vec a, vec b) { return (vec)wasm_u16x8_avgr((v128_t)a, (v128_t)b); }
INLINE real square_root(real v) { return (real)wasm_f32x4_sqrt((v128_t)v); }
INLINE uint32_t lane_bits(vec mask) { return (uint32_t)wasm_i16x8_bitmask((v128_t)mask); }
#elif defined(__SSE2__)
#ifdef HAS_BYTE_SHUFFLE
INLINE vec pick_bytes(vec from, vec places) { return (vec)_mm_shuffle_epi8((__m128i)from, (__m128i)places); }
#else
#define PLAIN_PICK
#endif
INLINE vec high_product(vec a, vec b) { return (vec)_mm_mulhi_epi16((__m128i)a, (__m128i)b); }
INLINE vec average(vec a, vec b) { return (vec)_mm_avg_epu16((__m128i)a, (__m128i)b); }
INLINE real square_root(real v) { return (real)_mm_sqrt_ps((__m128)v); }
INLINE uint32_t lane_bits(vec mask)
{
    return (uint32_t)_mm_movemask_epi8(_mm_packs_epi16((__m128i)mask, _mm_setzero_si128()));
}
#else
#define PLAIN_VECTORS
#endif

#ifdef PLAIN_VECTORS
#define PLAIN_PICK
INLINE vec high_product(vec a, vec b)
{
    const wide even = (wide)(((signed_wide)((wide)a << 16) >> 16) * ((signed_wide)((wide)b << 16) >> 16));
    const wide odd = (wide)(((signed_wide)a >> 16) * ((signed_wide)b >> 16));
    return (vec)(even >> 16 | (odd & 0xffff0000));
}

INLINE vec average(vec a, vec b) { return (a | b) - ((a ^ b) >> 1); } /* rounded up */

INLINE real square_root(real v)
{
    return (real){(float)sqrt(v[0]), (float)sqrt(v[1]), (float)sqrt(v[2]), (float)sqrt(v[3])};
}

INLINE uint32_t lane_bits(vec mask)
{
    const wide bits = (wide)(mask & (vec){1, 2, 4, 8, 16, 32, 64, 128});
    const uint32_t halves = bits[0] | bits[1] | bits[2] | bits[3];
    return (halves | halves >> 16) & 255;
}
#endif

#ifdef PLAIN_PICK
/* Byte i of the result is byte places[i] % 16 of `from`, or 0 where places[i] is 128 or more. */
INLINE vec pick_bytes(vec from, vec places)
{
    const vec safe = places & 0x0f0f, keep = ~((places >> 7 & 0x0101) * 255);
    uint8_t bytes[16];
    vec picked = {0};
    int i;
    store(bytes, from);
    UNROLLED for (i = 0; i < LANES; i++)
        picked[i] = (uint16_t)(bytes[safe[i] & 255] | bytes[safe[i] >> 8] << 8);
    return picked & keep;
}
#endif

#ifdef __clang__
#define SHUFFLE(a, b, ...) __builtin_shufflevector((vec)(a), (vec)(b), __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle((vec)(a), (vec)(b), (vec){__VA_ARGS__})
#endif

INLINE vec repeat_block(const void *from) { return load(from); }
INLINE vec load_blocks(const uint8_t *base, const int32_t *offsets) { return load(base + *offsets); }
INLINE vec zip_low(vec a, vec b) { return SHUFFLE(a, b, 0, 8, 1, 9, 2, 10, 3, 11); }
INLINE vec zip_high(vec a, vec b) { return SHUFFLE(a, b, 4, 12, 5, 13, 6, 14, 7, 15); }

/* The wide lanes of a and then of b, each below 65536, as lanes. */
INLINE vec narrow(wide a, wide b) { return SHUFFLE(a, b, 0, 2, 4, 6, 8, 10, 12, 14); }

/* Each lane plus those before it and the carry, which moves on to the last of these sums. */
INLINE vec running_sums(vec v, vec *carry)
{
    const vec none = {0};
    v += SHUFFLE(none, v, 7, 8, 9, 10, 11, 12, 13, 14);
    v += SHUFFLE(none, v, 6, 7, 8, 9, 10, 11, 12, 13);
    v += SHUFFLE(none, v, 4, 5, 6, 7, 8, 9, 10, 11) + *carry;
    *carry = SHUFFLE(v, v, 7, 7, 7, 7, 7, 7, 7, 7);
    return v;
}

INLINE wide running_wide_sums(wide v, wide *carry)
{
    const vec none = {0};
    v += (wide)SHUFFLE(none, v, 6, 7, 8, 9, 10, 11, 12, 13);
    v += (wide)SHUFFLE(none, v, 4, 5, 6, 7, 8, 9, 10, 11) + *carry;
    *carry = (wide)SHUFFLE(v, v, 6, 7, 6, 7, 6, 7, 6, 7);
    return v;
}
