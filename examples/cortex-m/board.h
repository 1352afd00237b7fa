/* All that the firmware needs from a board. To port it, rewrite board.c and board.ld. */
#include <stdint.h>

#define FRAME_WIDTH 320
#define FRAME_HEIGHT 240

const uint8_t *camera_frame(void);
void print(const char *text);
uint32_t clock_microseconds(void);
uint32_t stack_bytes_used(void);
