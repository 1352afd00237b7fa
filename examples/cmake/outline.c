/* Outlines the objects in a stream of raw 8-bit grey frames, and lists them on standard error.
 *
 *   ffmpeg -i clip.mp4 -s 640x480 -pix_fmt gray -f rawvideo - | outline 640 480 > outlined.grey
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#endif

#include "detector.h"

#define MOST_BOXES 256

static void *allocate(size_t bytes)
{
    void *memory = malloc(bytes);
    if (!memory) {
        fputs("outline: out of memory\n", stderr);
        exit(1);
    }
    return memory;
}

static void outline(uint8_t *pixels, ptrdiff_t stride, const detector_box *box)
{
    int32_t y;
    for (y = 0; y < box->height; y++) {
        uint8_t *row = pixels + (box->y + y) * stride + box->x;
        if (y == 0 || y == box->height - 1)
            memset(row, 255, (size_t)box->width);
        row[0] = row[box->width - 1] = 255;
    }
}

int main(int argc, char **argv)
{
    const int32_t width = argc == 3 ? atoi(argv[1]) : 0, height = argc == 3 ? atoi(argv[2]) : 0;
    const size_t area = (size_t)width * (size_t)height;
    detector_image image = {NULL, width, height, width};
    detector_box boxes[MOST_BOXES];
    size_t bytes, count, frame, i;
    uint8_t *pixels;
    void *workspace;
    if (width < 1 || height < 1 || width > 32768 || height > 32768) {
        fputs("usage: outline WIDTH HEIGHT < frames > outlined\n", stderr);
        return 2;
    }
#ifdef _WIN32
    _setmode(0, _O_BINARY);
    _setmode(1, _O_BINARY);
#endif
    image.pixels = pixels = allocate(area);
    workspace = allocate(bytes = detector_workspace_size(width, height));
    for (frame = 0; fread(pixels, 1, area, stdin) == area; frame++) {
        while (detector_detect(&image, NULL, workspace, bytes, boxes, MOST_BOXES, &count) ==
               DETECTOR_WORKSPACE_TOO_SMALL) { /* a crowded frame */
            free(workspace);
            workspace = allocate(bytes = count);
        }
        if (count > MOST_BOXES)
            fprintf(stderr, "frame %zu: only the surest %d of %zu objects are shown\n", frame, MOST_BOXES, count);
        for (i = 0; i < count && i < MOST_BOXES; i++) {
            const detector_box *box = boxes + i;
            fprintf(stderr, "frame %zu: %d %d %d %d\n", frame, box->x, box->y, box->width, box->height);
            outline(pixels, width, box);
        }
        if (fwrite(pixels, 1, area, stdout) != area)
            return 1;
    }
    free(workspace);
    free(pixels);
    return 0;
}
