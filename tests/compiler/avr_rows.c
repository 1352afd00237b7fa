/* Prints a line for each row of rows.h on an AVR's serial port, and then stops. */
#include <avr/interrupt.h>
#include <avr/io.h>
#include <avr/pgmspace.h>
#include <avr/sleep.h>
#include <stdlib.h>

#include "m.h"

static const uint32_t ROWS[][M_COLUMNS] PROGMEM = {
#include "rows.h"
};

static void print(const char *text)
{
    for (; *text; UDR0 = *text++)
        loop_until_bit_is_set(UCSR0A, UDRE0);
}

int main(void)
{
    m_value row[M_COLUMNS];
    char digits[12];
    size_t i;
    UCSR0B = _BV(TXEN0);
    for (i = 0; i < sizeof ROWS / sizeof *ROWS; i++) {
        memcpy_P(row, ROWS[i], sizeof row);
        print("=");
#ifdef VALUES
        {
            double value;
            m_predict(row, &value);
            print(ltoa((long)(1e4 * value), digits, 10));
        }
#else
        print(itoa(m_classify(row, NULL), digits, 10));
#endif
        print("\n");
    }
    loop_until_bit_is_set(UCSR0A, UDRE0);
    cli();
    sleep_mode();
    return 0;
}
