/* Outlines the objects in a stream of raw 8-bit frames, and lists them on standard error.
 *
 *   ffmpeg -i clip.mp4 -s 640x480 -pix_fmt gray -f rawvideo - | outline 640 480 > outlined.grey
 *   ffmpeg -i clip.mp4 -s 640x480 -pix_fmt rgb24 -f rawvideo - | outline 640 480 rgb > outlined.rgb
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

static void outline(uint8_t *pixels, ptrdiff_t stride, int channels, const detector_box *box)
{
    const size_t length = (size_t)box->width * (size_t)channels;
    int32_t y;
    for (y = 0; y < box->height; y++) {
        uint8_t *row = pixels + (box->y + y) * stride + box->x * channels;
        memset(row, 255, y == 0 || y == box->height - 1 ? length : (size_t)channels);
        memset(row + length - channels, 255, (size_t)channels);
    }
}

int main(int argc, char **argv)
{
    const int channels = argc == 4 && strcmp(argv[3], "rgb") == 0 ? 3 : 1;
    const int has_size = argc == 3 || channels == 3;
    const int32_t width = has_size ? atoi(argv[1]) : 0, height = has_size ? atoi(argv[2]) : 0;
    detector_frame frame = {DETECTOR_FORMAT_GREY, width, height, {NULL}, {0}, 0};
    static detector_object objects[MOST_BOXES];
    size_t frame_bytes, bytes, count, number, i;
    uint8_t *pixels;
    void *workspace;
    if (width < 1 || height < 1 || width > 32768 || height > 32768) {
        fputs("usage: outline WIDTH HEIGHT [rgb] < frames > outlined\n", stderr);
        return 2;
    }
#ifdef _WIN32
    _setmode(0, _O_BINARY);
    _setmode(1, _O_BINARY);
#endif
    frame.format = channels == 3 ? DETECTOR_FORMAT_RGB : DETECTOR_FORMAT_GREY;
    frame.strides[0] = width * channels;
    frame_bytes = (size_t)frame.strides[0] * (size_t)height;
    frame.planes[0] = pixels = allocate(frame_bytes);
    workspace = allocate(bytes = detector_find_bytes(width, height, DETECTOR_OWN_ANGLES));
    for (number = 0; fread(pixels, 1, frame_bytes, stdin) == frame_bytes; number++) {
        detector_status status;
        while ((status = detector_find(&frame, NULL, DETECTOR_OWN_ANGLES, workspace, bytes, objects,
                                       MOST_BOXES, &count)) == DETECTOR_WORKSPACE_TOO_SMALL) { /* a crowded frame */
            free(workspace);
            workspace = allocate(bytes = count);
        }
        if (status == DETECTOR_NEEDS_COLOUR) {
            fputs("outline: the model needs colour; give it RGB frames, and add rgb to the command\n", stderr);
            return 1;
        }
        if (count > MOST_BOXES)
            fprintf(stderr, "frame %zu: only the surest %d of %zu objects are shown\n", number, MOST_BOXES, count);
        for (i = 0; i < count && i < MOST_BOXES; i++) {
            const detector_box *box = &objects[i].box;
            fprintf(stderr, "frame %zu: %d %d %d %d\n", number, box->x, box->y, box->width, box->height);
            outline(pixels, frame.strides[0], channels, box);
        }
        if (fwrite(pixels, 1, frame_bytes, stdout) != frame_bytes)
            return 1;
    }
    free(workspace);
    free(pixels);
    return 0;
}
