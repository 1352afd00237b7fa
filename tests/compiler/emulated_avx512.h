/* Lets a CPU without AVX-512 run the detector's AVX-512 code, through SIMDe's plain C. */
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

#define _mm512_shuffle_i32x4 simde_mm512_shuffle_i32x4
#define _mm512_maskz_shuffle_i32x4 simde_mm512_maskz_shuffle_i32x4
#define STUMPC_OWN_INTRINSICS
#define __AVX512BW__ 1

/* What some releases of SIMDe lack, or get wrong. */
#define __mmask32 uint32_t
#undef _mm512_madd_epi16
#undef _mm512_mulhi_epu16
#undef _mm512_cmpgt_epi16_mask
#undef _mm512_mask_mullo_epi16
#undef _mm512_cmpgt_epu16_mask
#define _mm512_cmpgt_epu16_mask(a, b) (~simde_mm512_cmple_epu16_mask(a, b))
#define _mm512_mulhi_epu16(a, b) /* each operand's top bit adds the other to the signed product */ \
    ((vec)simde_mm512_mulhi_epi16(a, b) + ((vec)(a) >> 15) * (vec)(b) + ((vec)(b) >> 15) * (vec)(a))
#define _mm512_madd_epi16 simde_mm512_madd_epi16
#define _mm512_cmpgt_epi16_mask(a, b) (~simde_mm512_cmple_epi16_mask(a, b))
#define _mm512_mask_mullo_epi16(kept, mask, a, b) simde_mm512_mask_mov_epi16(kept, mask, simde_mm512_mullo_epi16(a, b))
