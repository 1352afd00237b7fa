# make serve [MODEL=model.xml]
MODEL ?= face-frontal
BUILD ?= build/$(notdir $(MODEL))
PYTHON ?= python3
OPTIMISE ?= -O2
SOURCES ?= sizes.c
CFLAGS = --target=wasm32 $(OPTIMISE) -msimd128 -mbulk-memory -ffreestanding -fno-math-errno
LDFLAGS = -nostdlib -Wl,--no-entry,--export-dynamic,--export=__heap_base -fvisibility=default

site: $(BUILD)/detector.wasm
	cp index.html page.js detector.mjs $(BUILD)

$(BUILD)/detector.wasm: $(BUILD)/detector.c $(SOURCES)
	clang $(CFLAGS) $(LDFLAGS) -I$(BUILD) $^ -o $@

$(BUILD)/detector.c: $(filter-out face face-frontal,$(MODEL))
	stumpc export "$(MODEL)" -o $(BUILD) --name detector

serve: site
	$(PYTHON) -m http.server --bind localhost --directory $(BUILD) 8000

.PHONY: site serve
