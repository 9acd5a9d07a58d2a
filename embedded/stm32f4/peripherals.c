/* Probes: USART2 on PA2 and PA3, with the RS485 driver's enable on PA1.
 * Modem: USART3 on PB10 and PB11, with PB1 high to hold it in reset. */
#include "board.h"
#include "stm32f4.h"

#define RCC_CFGR REGISTER(0x40023808)
#define RCC_AHB1ENR REGISTER(0x40023830)
#define RCC_APB1ENR REGISTER(0x40023840)
#define RCC_CSR REGISTER(0x40023874)
#define IWDG_KEY REGISTER(0x40003000)
#define IWDG_PRESCALER REGISTER(0x40003004)
#define IWDG_RELOAD REGISTER(0x40003008)
#define NVIC_ISER1 REGISTER(0xE000E104)

enum { GPIOA = 0x40020000, GPIOB = 0x40020400, MODER = 0, PUPDR = 0xC, BSRR = 0x18, AFR = 0x20 };
enum { USART2 = 0x40004400, USART3 = 0x40004800, SR = 0, DR = 4, BRR = 8, CR1 = 0xC };
enum { ORE = 1 << 3, RXNE = 1 << 5, TC = 1 << 6, TXE = 1 << 7 };
enum { RE = 1 << 2, TE = 1 << 3, RXNEIE = 1 << 5, PCE = 1 << 10, NINE_BITS = 1 << 12, UE = 1 << 13 };
enum { DRIVER_PIN = 1, MODEM_RESET_PIN = 1, MODEM_BAUD = 115200, RING_BYTES = 512 };

/* The interrupt writes `end`, and the reader `start`. */
static volatile struct {
    uint8_t bytes[RING_BYTES];
    uint32_t start, end;
} received[LINE_COUNT];
static const uint32_t usarts[LINE_COUNT] = {USART2, USART3};
static uint32_t reset_flags;

static void set_field(uint32_t address, unsigned index, unsigned bits, uint32_t value) {
    REGISTER(address) = (REGISTER(address) & ~(((1u << bits) - 1) << index * bits)) | value << index * bits;
}

static void set_pin(uint32_t gpio, unsigned pin, bool is_high) {
    REGISTER(gpio + BSRR) = 1u << (is_high ? pin : pin + 16);
}

static void start_line(board_line line, uint32_t gpio, unsigned transmit_pin, uint32_t divisor,
                       bool has_parity) {
    enum { ALTERNATE = 2, PULL_UP = 1, USART_FUNCTION = 7 };
    for (unsigned pin = transmit_pin; pin <= transmit_pin + 1; pin++) {
        set_field(gpio + AFR + pin / 8 * 4, pin % 8, 4, USART_FUNCTION);
        set_field(gpio + PUPDR, pin, 2, PULL_UP);
        set_field(gpio + MODER, pin, 2, ALTERNATE);
    }
    REGISTER(usarts[line] + BRR) = divisor;
    REGISTER(usarts[line] + CR1) = UE | TE | RE | RXNEIE | (has_parity ? PCE | NINE_BITS : 0);
}

static void start_watchdog(void) {
    enum { START = 0xCCCC, UNLOCK = 0x5555, DIVIDE_BY_128 = 5, ABOUT_16_SECONDS = 0xFFF };
    IWDG_KEY = START;
    IWDG_KEY = UNLOCK;
    IWDG_PRESCALER = DIVIDE_BY_128;
    IWDG_RELOAD = ABOUT_16_SECONDS;
    board_feed_watchdog();
}

void stm32f4_start(const logger_settings *settings, uint32_t core_hertz) {
    enum { OUTPUT = 1, USART2_IRQ = 38, USART3_IRQ = 39, CLEAR_RESET_FLAGS = 1 << 24 };
    reset_flags = RCC_CSR;
    RCC_CSR |= CLEAR_RESET_FLAGS;
    start_watchdog();
    RCC_AHB1ENR |= 3;       /* GPIOA and GPIOB. */
    RCC_APB1ENR |= 3 << 17; /* USART2 and USART3. */
    uint32_t prescaler = RCC_CFGR >> 10 & 7;
    uint32_t hertz = core_hertz >> (prescaler < 4 ? 0 : prescaler - 3), baud = settings->probe_baud;
    set_field(GPIOA + MODER, DRIVER_PIN, 2, OUTPUT);
    set_field(GPIOB + MODER, MODEM_RESET_PIN, 2, OUTPUT);
    start_line(LINE_PROBES, GPIOA, 2, (hertz + baud / 2) / baud, settings->probe_even_parity);
    start_line(LINE_MODEM, GPIOB, 10, (hertz + MODEM_BAUD / 2) / MODEM_BAUD, false);
    NVIC_ISER1 = 1u << (USART2_IRQ - 32) | 1u << (USART3_IRQ - 32);
}

static void receive(board_line line) {
    while (REGISTER(usarts[line] + SR) & (RXNE | ORE)) {
        uint8_t byte = (uint8_t)REGISTER(usarts[line] + DR);
        uint32_t end = received[line].end;
        if (end - received[line].start == RING_BYTES) continue;
        received[line].bytes[end % RING_BYTES] = byte;
        received[line].end = end + 1;
    }
}

void USART2_IRQHandler(void) { receive(LINE_PROBES); }
void USART3_IRQHandler(void) { receive(LINE_MODEM); }

int board_read(board_line line) {
    uint32_t start = received[line].start;
    if (start == received[line].end) return -1;
    uint8_t byte = received[line].bytes[start % RING_BYTES];
    received[line].start = start + 1;
    return byte;
}

void board_write(board_line line, const void *bytes, size_t count) {
    if (line == LINE_PROBES) set_pin(GPIOA, DRIVER_PIN, true);
    for (size_t i = 0; i < count; i++) {
        while (!(REGISTER(usarts[line] + SR) & TXE)) {}
        REGISTER(usarts[line] + DR) = ((const uint8_t *)bytes)[i];
    }
    /* Releasing the driver on TXE would cut off the last byte. */
    while (!(REGISTER(usarts[line] + SR) & TC)) {}
    if (line == LINE_PROBES) set_pin(GPIOA, DRIVER_PIN, false);
}

void board_hold_modem_in_reset(bool is_held) { set_pin(GPIOB, MODEM_RESET_PIN, is_held); }

void board_feed_watchdog(void) { IWDG_KEY = 0xAAAA; }

const char *board_reset_cause(void) {
    /* In this order, because every reset also sets the pin's flag, and power-on the brownout's. */
    static const struct { unsigned bit; const char *name; } causes[] = {
        {29, "watchdog"}, {30, "window_watchdog"}, {31, "low_power"}, {28, "software"},
        {27, "power_on"}, {25, "brownout"},        {26, "pin"},
    };
    for (size_t i = 0; i < sizeof causes / sizeof *causes; i++)
        if (reset_flags >> causes[i].bit & 1) return causes[i].name;
    return "unknown";
}
