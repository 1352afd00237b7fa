// Prints the class of one sample, and then of each row of numbers that the serial port receives.
// `make` exports model.c and model.h into this folder. Then open it in the Arduino IDE.
#include "model.h"

static model_value row[MODEL_COLUMNS] = {5.9, 3.0, 5.1, 1.8}; // an Iris virginica, which is class 2
static int filled;

static void report()
{
    Serial.print("class ");
    Serial.println(model_classify(row, NULL));
}

void setup()
{
    Serial.begin(9600);
    report();
}

void loop()
{
    const int next = Serial.peek();
    if (next < 0)
        return;
    if (isSpace(next) || next == ',') {
        Serial.read();
        return;
    }
    row[filled++] = Serial.parseFloat();
    if (filled == MODEL_COLUMNS) {
        report();
        filled = 0;
    }
}
