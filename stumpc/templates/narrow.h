/* Where a double has 32 bits, each threshold is the one that parts such values as the model does. */
#if NARROW_DOUBLE
#define THRESHOLD(wide, narrow) narrow
typedef int32_t double_bits;
#else
#define THRESHOLD(wide, narrow) wide
typedef int64_t double_bits;
#endif
