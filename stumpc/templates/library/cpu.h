#ifdef __x86_64__
#include <stdint.h>

typedef struct {
    uint32_t a, b, c, d;
} cpu_leaf;

/* Not every compiler has <cpuid.h>. */
static inline cpu_leaf cpu_query(uint32_t leaf)
{
    cpu_leaf r;
    __asm__("cpuid" : "=a"(r.a), "=b"(r.b), "=c"(r.c), "=d"(r.d) : "a"(leaf), "c"(0));
    return r;
}

/* Does the CPU have these features of leaf 7, and does the system save these registers? */
static inline int cpu_has(uint32_t features, uint32_t registers)
{
    const uint32_t popcnt_osxsave_avx = 1u << 23 | 1u << 27 | 1u << 28;
    uint32_t a, d;
    if (cpu_query(0).a < 7 || (cpu_query(1).c & popcnt_osxsave_avx) != popcnt_osxsave_avx)
        return 0;
    /* xgetbv, for any assembler. Volatile, so that it never runs before the test above. */
    __asm__ volatile(".byte 0x0f, 0x01, 0xd0" : "=a"(a), "=d"(d) : "c"(0));
    return (a & registers) == registers && (cpu_query(7).b & features) == features;
}

static inline int cpu_has_ssse3(void) { return cpu_query(1).c >> 9 & 1; }

static inline int cpu_has_avx2(void) { return cpu_has(1u << 5, 0x06); }

/* AVX2, and AVX-512 F, DQ, BW and VL. */
static inline int cpu_has_avx512(void) { return cpu_has(1u << 5 | 3u << 16 | 3u << 30, 0xe6); }
#endif
