#ifdef __x86_64__
#include <cpuid.h>
#include <stdint.h>

/* Does the CPU have these features of leaf 7, and does the system save these registers? */
static inline int cpu_has(uint32_t features, uint32_t registers)
{
    const uint32_t popcnt_osxsave_avx = 1u << 23 | 1u << 27 | 1u << 28;
    uint32_t a, b, c, d;
    if (!__get_cpuid(1, &a, &b, &c, &d) || (c & popcnt_osxsave_avx) != popcnt_osxsave_avx)
        return 0;
    __asm__(".byte 0x0f, 0x01, 0xd0" : "=a"(a), "=d"(d) : "c"(0)); /* xgetbv, for any assembler */
    return (a & registers) == registers && __get_cpuid_count(7, 0, &a, &b, &c, &d) &&
           (b & features) == features;
}

static inline int cpu_has_ssse3(void)
{
    uint32_t a, b, c, d;
    return __get_cpuid(1, &a, &b, &c, &d) && (c >> 9 & 1);
}

static inline int cpu_has_avx2(void) { return cpu_has(1u << 5, 0x06); }

/* AVX2, and AVX-512 F, DQ, BW and VL. */
static inline int cpu_has_avx512(void) { return cpu_has(1u << 5 | 3u << 16 | 3u << 30, 0xe6); }
#endif
