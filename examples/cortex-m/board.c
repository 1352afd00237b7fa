/* Arm's MPS2 AN385 board, a Cortex-M3 with no floating-point unit, as QEMU emulates it. */
#include "board.h"

#include <string.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define TIMER_CONTROL REGISTER(0x40000000)
#define TIMER_VALUE REGISTER(0x40000004)
#define TIMER_RELOAD REGISTER(0x40000008)
#define TIMER_MEGAHERTZ 25
#define UART_DATA REGISTER(0x40004000)
#define UART_FULL (REGISTER(0x40004004) & 1)
#define UART_CONTROL REGISTER(0x40004008)
#define UART_DIVIDER REGISTER(0x40004010)
#define RESET_CONTROL REGISTER(0xe000ed0c)
#define UNTOUCHED 0xa5 /* fills the stack at the start, to show how deep it went */

extern uint8_t stack_start[], stack_end[], data_source[], data_start[], data_end[], bss_start[], bss_end[];
int main(void);

const uint8_t *camera_frame(void) { return (const uint8_t *)0x21000000; }

void print(const char *text)
{
    for (; *text; text++) {
        while (UART_FULL)
            continue;
        UART_DATA = (uint8_t)*text;
    }
}

uint32_t clock_microseconds(void) { return ~TIMER_VALUE / TIMER_MEGAHERTZ; }

uint32_t stack_bytes_used(void)
{
    const uint8_t *deepest = stack_start;
    while (*deepest == UNTOUCHED)
        deepest++;
    return (uint32_t)(stack_end - deepest);
}

static void restart(void)
{
    for (;;)
        RESET_CONTROL = 0x05fa0004;
}

static void fault(void)
{
    print("fault\n");
    restart();
}

void reset(void)
{
    memcpy(data_start, data_source, (size_t)(data_end - data_start));
    memset(bss_start, 0, (size_t)(bss_end - bss_start));
    memset(stack_start, UNTOUCHED, (size_t)(stack_end - stack_start) - 64);
    UART_DIVIDER = 217;
    UART_CONTROL = 1;
    TIMER_VALUE = TIMER_RELOAD = UINT32_MAX;
    TIMER_CONTROL = 1;
    main();
    restart();
}

static const struct {
    void *stack;
    void (*handlers[3])(void);
} VECTORS __attribute__((section(".vectors"), used)) = {stack_end, {reset, fault, fault}};
