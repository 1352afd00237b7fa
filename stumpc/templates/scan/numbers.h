static inline int32_t smaller(int32_t a, int32_t b) { return a < b ? a : b; }
static inline int32_t larger(int32_t a, int32_t b) { return a > b ? a : b; }
static inline int exceeds(int64_t length, int32_t limit) { return limit > 0 && length > limit; }
static inline int32_t parts_of(int32_t total, int32_t size) { return (total + size - 1) / size; }
