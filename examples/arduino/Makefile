# make [MODEL=model.json] exports into the sketch. `make run` builds it for an Uno and emulates that.
BUILD ?= build
MODEL ?= $(BUILD)/iris.json
SKETCH ?= classify
PYTHON ?= python3
ARDUINO ?= /usr/share/arduino/hardware/arduino/avr
CORE = $(ARDUINO)/cores/arduino
FLAGS = -mmcu=atmega328p -DF_CPU=16000000L -Os -ffunction-sections -fdata-sections -Wl,--gc-sections \
	-I$(CORE) -I$(ARDUINO)/variants/standard -I$(SKETCH)

$(SKETCH)/model.c: $(MODEL)
	stumpc export "$(MODEL)" -o $(SKETCH) --name model --shape integer
	rm $(SKETCH)/model_example.c # the IDE builds every file of a sketch, and this has a main

$(BUILD)/iris.json:
	mkdir -p $(BUILD)
	$(PYTHON) train.py $@

$(BUILD)/sketch.elf: classify/classify.ino $(SKETCH)/model.c
	mkdir -p $(BUILD)
	avr-gcc $(FLAGS) -std=gnu++11 -x c++ -include Arduino.h -c $< -o $(BUILD)/sketch.o
	avr-gcc $(FLAGS) -w $(BUILD)/sketch.o $(SKETCH)/model.c $(addprefix $(CORE)/,wiring.c hooks.c abi.cpp \
		main.cpp Print.cpp Stream.cpp HardwareSerial.cpp HardwareSerial0.cpp) -std=gnu11 -std=gnu++11 -o $@
	avr-size -C --mcu=atmega328p $@

# The sketch never ends, so stop the emulator with Ctrl-C.
run: $(BUILD)/sketch.elf
	simavr -m atmega328p -f 16000000 $<

.PHONY: run
