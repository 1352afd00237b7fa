# make run PICTURE=photo.jpg [MODEL=model.xml]
MODEL ?= face-frontal
SHAPE ?= integer
FLASH ?= 128K
RAM ?= 64K
BUILD ?= build/$(notdir $(MODEL))
PYTHON ?= python3
CFLAGS = -mcpu=cortex-m3 -mthumb -Os -std=c99 -Wall -Wextra -ffunction-sections -fdata-sections
LDFLAGS = -nostartfiles --specs=nano.specs -T board.ld -Wl,--gc-sections,--print-memory-usage \
	-Wl,--defsym=FLASH_BYTES=$(FLASH),--defsym=RAM_BYTES=$(RAM)

$(BUILD)/firmware.elf: main.c board.c $(BUILD)/detector.c board.h board.ld
	arm-none-eabi-gcc $(CFLAGS) -I$(BUILD) $(filter %.c,$^) $(LDFLAGS) -lm -o $@ >&2

$(BUILD)/detector.c: $(filter-out face face-frontal,$(MODEL))
	stumpc export "$(MODEL)" -o $(BUILD) --name detector --shape $(SHAPE)

$(BUILD)/frame.raw: $(PICTURE)
	$(PYTHON) frame.py "$(or $(PICTURE),$(error name a picture with PICTURE=))" $@

# The emulator stands in for a camera by loading the frame. -icount makes an instruction take 1 ns.
run: $(BUILD)/firmware.elf $(BUILD)/frame.raw
	qemu-system-arm -machine mps2-an385 -display none -monitor none -serial stdio -no-reboot \
		-icount shift=0 -kernel $< -device loader,file=$(BUILD)/frame.raw,addr=0x21000000

.PHONY: run
