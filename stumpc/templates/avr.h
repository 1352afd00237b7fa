/* An AVR would copy the tables into its RAM, unless they and each pointer to them say otherwise.
 * Only GNU C can say so, which is the default of avr-gcc and of Arduino. */
#if defined(__FLASH) && !defined(__STRICT_ANSI__) && !defined(__cplusplus)
#define FLASH_MEMORY __flash
#pragma GCC diagnostic error "-Waddr-space-convert"
#elif defined(__AVR__)
#define FLASH_MEMORY
#pragma message "the tables take RAM; build this file as C, with -std=gnu99, to keep them in flash"
#else
#define FLASH_MEMORY
#endif
