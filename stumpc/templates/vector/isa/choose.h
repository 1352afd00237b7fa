/* ---- Which vectors, if any --------------------------------------------------------------- */

#if defined(STUMPC_PORTABLE) || !defined(__GNUC__) || defined(__TINYC__) || \
    (!defined(__clang__) && __GNUC__ < 9) || __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#define VECTOR_BYTES 0
#elif defined(STUMPC_PLAIN_VECTORS)
#define VECTOR_BYTES 16
#elif defined(__AVX512BW__)
#define VECTOR_BYTES 64
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#elif defined(__SSE2__) || defined(__ARM_NEON) || defined(__wasm_simd128__)
#define VECTOR_BYTES 16
#else
#define VECTOR_BYTES 0
#endif

#ifdef __SSSE3__
#define HAS_BYTE_SHUFFLE
#endif

#if VECTOR_BYTES
#if defined(__AVX2__) && !defined(STUMPC_OWN_INTRINSICS)
#include <immintrin.h>
#elif defined(__SSE2__) && !defined(STUMPC_OWN_INTRINSICS)
#include <tmmintrin.h>
#elif defined(__ARM_NEON) && defined(__aarch64__)
#include <arm_neon.h>
#elif defined(__wasm_simd128__)
#include <wasm_simd128.h>
#endif

#define LANES (VECTOR_BYTES / 2)

/* Inlining and unrolling make a loop for each kind of test. Debug builds would only wait for it. */
#if !defined(__OPTIMIZE__) || defined(__SANITIZE_ADDRESS__)
#define INLINE static inline __attribute__((unused))
#define UNROLLED
#elif defined(__clang__)
#pragma clang diagnostic ignored "-Wpass-failed"
#define INLINE static inline __attribute__((always_inline, unused))
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define INLINE static inline __attribute__((always_inline, unused))
#define UNROLLED _Pragma("GCC unroll 16")
#endif

/* Lanes wrap when they overflow. A vector is made of blocks of 16 bytes, and shuffles stay within
 * them. A wide lane covers two lanes: an even one in its low half, and an odd one. */
typedef uint16_t vec __attribute__((vector_size(VECTOR_BYTES)));
typedef int16_t signed_vec __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t wide __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t signed_wide __attribute__((vector_size(VECTOR_BYTES)));
typedef float real __attribute__((vector_size(VECTOR_BYTES)));

INLINE vec load(const void *from)
{
    vec v;
    __builtin_memcpy(&v, from, sizeof v);
    return v;
}

INLINE void store(void *to, vec v) { __builtin_memcpy(to, &v, sizeof v); }
INLINE vec greater(vec a, vec b) { return (vec)((signed_vec)a > (signed_vec)b); }

/* A value that the C compiler must take as it is. It would regroup sums, and rebuild constants, at a loss. */
INLINE vec settled(vec v)
{
#if defined(STUMPC_OWN_INTRINSICS) || defined(STUMPC_PLAIN_VECTORS)
#elif VECTOR_BYTES == 64
    __asm__("" : "+v"(v));
#elif defined(__SSE2__)
    __asm__("" : "+x"(v));
#elif defined(__aarch64__)
    __asm__("" : "+w"(v));
#endif
    return v;
}

/* With no instruction for it, GCC would call its library. */
INLINE int count_lanes(uint32_t bits)
{
#if VECTOR_BYTES == 16
    return (int)((0x4332322132212110 >> 4 * (bits & 15) & 7) + (0x4332322132212110 >> 4 * (bits >> 4) & 7));
#else
    return __builtin_popcount(bits);
#endif
}

/* Tables hold a 16-bit constant in both halves of a word, which is the cheapest to broadcast. */
INLINE vec constant(uint32_t twice) { return (vec)((wide){0} + twice); }
#endif
