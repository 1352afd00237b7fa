/* An AVR would copy the tables into its RAM, unless they and each pointer to them say otherwise.
 * Only GNU C can say so, which is the default of avr-gcc and of Arduino. */
#if defined(__FLASH) && !defined(__STRICT_ANSI__) && !defined(__cplusplus)
#pragma GCC diagnostic error "-Waddr-space-convert"
#ifdef __AVR_HAVE_ELPM__
/* Only the first 64 KB of flash are in reach of short pointers. The tables take long ones and lie
 * among the code, or they would push the program's other constants out of that reach. GCC renames
 * the first section that is given here, and leaves the second. */
#define FLASH_MEMORY __memx
#define FLASH_PLACE __attribute__((aligned(2), section(".rodata\n\t.section .text.stumpc_tables")))
#else
#define FLASH_MEMORY __flash
#define FLASH_PLACE
#endif
#else
#ifdef __AVR__
#pragma message "the tables take RAM; build this file as C, with -std=gnu99, to keep them in flash"
#endif
#define FLASH_MEMORY
#define FLASH_PLACE
#endif
