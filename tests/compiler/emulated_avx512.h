/* Lets a CPU without AVX-512 run the detector's AVX-512 code, through SIMDe's plain C. */
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

#define _mm512_shuffle_i32x4 simde_mm512_shuffle_i32x4
#define _mm512_maskz_shuffle_i32x4 simde_mm512_maskz_shuffle_i32x4
#define STUMPC_OWN_INTRINSICS
#define __AVX512BW__ 1
