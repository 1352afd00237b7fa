#if __STDC_HOSTED__ || !defined(__GNUC__)
#include <math.h>
#include <string.h>
#else /* -ffreestanding: there may be no C library's headers */
#define memcpy __builtin_memcpy
#define memset __builtin_memset
#define sqrt __builtin_sqrt
#define INFINITY __builtin_inff()
#endif

#ifdef __cplusplus
#define restrict __restrict
#define DECLARE_TABLE(declarator) namespace { extern const declarator; } static_assert(true, "")
#else
#define DECLARE_TABLE(declarator) static const FLASH_MEMORY FLASH_PLACE declarator
#endif

#if defined(__SIZEOF_DOUBLE__) && __SIZEOF_DOUBLE__ == 4 /* as on AVR */
#define NARROW_DOUBLE 1
#else
#define NARROW_DOUBLE 0
#endif

#ifdef __TINYC__ /* it does not take -INFINITY for a constant */
#define MINUS_INFINITY (-1e300 * 1e300)
#else
#define MINUS_INFINITY (-INFINITY)
#endif

#ifdef __clang__ /* not every width of vector needs every helper */
#pragma clang diagnostic ignored "-Wunused-function"
#endif

/* For the few helpers of the innermost loops, which -Os would otherwise call. */
#if defined(__OPTIMIZE_SIZE__) && defined(__GNUC__)
#define HOT static inline __attribute__((always_inline))
#else
#define HOT static inline
#endif
