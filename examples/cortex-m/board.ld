/* Arm's MPS2 AN385 board, cut down so that the link fails if the firmware does not fit. */
MEMORY
{
    FLASH (rx) : ORIGIN = 0x00000000, LENGTH = FLASH_BYTES
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = RAM_BYTES
}

ENTRY(reset)

SECTIONS
{
    .text : { KEEP(*(.vectors)) *(.text* .rodata*) } > FLASH
    .ARM.exidx : { *(.ARM.exidx*) } > FLASH
    /* The stack comes first, so that it overflows into a fault and not into data. */
    .stack (NOLOAD) : { stack_start = .; . += 2K; stack_end = .; } > RAM
    .data : ALIGN(4) { data_start = .; *(.data*) data_end = .; } > RAM AT > FLASH
    .bss (NOLOAD) : { bss_start = .; *(.bss* COMMON) bss_end = .; } > RAM
    data_source = LOADADDR(.data);
}
