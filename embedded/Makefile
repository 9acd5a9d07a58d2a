# make         builds the bare-metal logger: build/logger.elf and build/logger.bin
# make check   runs the core's tests and fuzzer on this machine, under sanitizers
BUILD ?= build
SITE ?= site.c
FLASH ?= stm32f4/flash.c
CORE_HERTZ ?= 16000000
FUZZ_ROUNDS ?= 20000

CORE := $(wildcard core/*.c)
HEADERS := $(wildcard */*.h) Makefile
WARNINGS := -std=c11 -g -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror -Icore
ARM := -mcpu=cortex-m4 -mthumb -Os -ffunction-sections -Wl,--gc-sections -nostartfiles \
	--specs=nano.specs --specs=nosys.specs -Istm32f4 -DCORE_HERTZ=$(CORE_HERTZ)
HOST := -O1 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
SCRIPT := ports/bare_metal/stm32f405.ld
CHECKS := $(patsubst tests/%.c,%,$(wildcard tests/test_*.c)) fuzz

$(BUILD)/logger.bin: $(BUILD)/logger.elf
	arm-none-eabi-objcopy -O binary $< $@

$(BUILD)/logger.elf: $(CORE) $(SITE) $(FLASH) stm32f4/peripherals.c \
		$(wildcard ports/bare_metal/*.c) $(SCRIPT) $(HEADERS) | $(BUILD)
	arm-none-eabi-gcc $(WARNINGS) $(ARM) -T $(SCRIPT) $(filter %.c,$^) -o $@

$(BUILD)/%.o: core/%.c $(HEADERS) | $(BUILD)
	$(CC) $(WARNINGS) $(HOST) -c $< -o $@

$(addprefix $(BUILD)/,$(CHECKS)): $(BUILD)/%: tests/%.c tests/host_board.c tests/emulated_site.c \
		$(CORE:core/%.c=$(BUILD)/%.o)
	$(CC) $(WARNINGS) $(HOST) $(filter %.c %.o,$^) -o $@

check: $(CHECKS)
$(CHECKS): %: $(BUILD)/%
	$< $(FUZZ_ROUNDS)

$(BUILD):
	mkdir -p $@

.PHONY: check $(CHECKS)
