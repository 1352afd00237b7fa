/* Classifies the rows of rows.h on the board of examples/cortex-m, and prints the time and labels. */
#include "board.h"
#include "detector.h"
#include "rows.h"

enum { COUNT = sizeof ROWS / sizeof *ROWS };

int main(void)
{
    static char labels[COUNT + 2], digits[12];
    uint32_t time = clock_microseconds();
    int i;
    for (i = 0; i < COUNT; i++)
        labels[i] = (char)('0' + detector_classify(ROWS[i], 0));
    time = clock_microseconds() - time;
    for (i = 9; i >= 0; i--, time /= 10)
        digits[i] = (char)('0' + time % 10);
    digits[10] = ' ';
    labels[COUNT] = '\n';
    print(digits);
    print(labels);
    return 0;
}
