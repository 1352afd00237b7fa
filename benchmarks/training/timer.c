/* Reads frames (height, width and channels as int32_t, then the pixels), and answers each with the
 * CPU seconds that the detector `d` took, and the number of objects. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "d.h"

int main(void)
{
    static uint8_t pixels[1 << 27];
    static d_object objects[10000];
    const size_t bytes = 1 << 29; /* only what is used gets memory */
    void *workspace = malloc(bytes);
    int32_t shape[3];
    while (fread(shape, sizeof shape, 1, stdin) && fread(pixels, (size_t)shape[0] * shape[1], shape[2], stdin)) {
        const d_format format = shape[2] == 1 ? D_FORMAT_GREY : D_FORMAT_RGB;
        const d_frame frame = {format, shape[1], shape[0], {pixels}, {shape[1] * shape[2]}, 0};
        const clock_t start = clock();
        size_t count;
        if (d_find(&frame, NULL, D_OWN_ANGLES, workspace, bytes, objects, 10000, &count))
            return 1;
        printf("%.6f %zu\n", (double)(clock() - start) / CLOCKS_PER_SEC, count);
        fflush(stdout);
    }
    return 0;
}
