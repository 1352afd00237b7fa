/* Calls an exported detector named "d" once, as firmware does, on buffers of exactly the given sizes.
 * Usage: harness PIXELS WIDTH HEIGHT MAX_ANGLE NEIGHBORS MAX_WIDTH MAX_HEIGHT CAPACITY SPARE_BYTES
 * A MAX_ANGLE of "none" calls `d_detect`, and any other `d_find`. The workspace has SPARE_BYTES more
 * than the header advises. It prints the status, the count and the workspace's bytes, and the boxes. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "d.h"

#ifndef D_SCORE_UNIT
#define D_SCORE_UNIT 1
#endif

int main(int argc, char **argv)
{
    const int32_t width = atoi(argv[2]), height = atoi(argv[3]), max_angle = atoi(argv[4]);
    const int finds = strcmp(argv[4], "none") != 0;
    const size_t area = (size_t)width * (size_t)height, capacity = (size_t)atol(argv[8]);
    const size_t advised = finds ? d_find_bytes(width, height, max_angle) : d_workspace_size(width, height);
    const size_t bytes = advised + (size_t)atol(argv[9]);
    uint8_t *pixels = malloc(area);
    void *workspace = malloc(bytes);
    d_box *boxes = malloc(capacity * sizeof *boxes);
    d_object *objects = malloc(capacity * sizeof *objects);
    const d_image image = {pixels, width, height, width};
    const d_frame frame = {D_FORMAT_GREY, width, height, {pixels}, {width}, 0};
    d_options options = d_default_options();
    d_status status;
    size_t count, i;
    FILE *file = fopen(argv[1], "rb");
    if (argc != 10 || fread(pixels, 1, area, file) != area || fclose(file))
        return 2;
    options.min_neighbors = atoi(argv[5]);
    options.max_width = atoi(argv[6]);
    options.max_height = atoi(argv[7]);
    memset(boxes, 1, capacity * sizeof *boxes);
    memset(objects, 1, capacity * sizeof *objects);
    status = finds ? d_find(&frame, &options, max_angle, workspace, bytes, objects, capacity, &count)
                   : d_detect(&image, &options, workspace, bytes, boxes, capacity, &count);
    printf("%d %zu %zu\n", (int)status, count, bytes);
    for (i = 0; i < capacity; i++) {
        const d_box *box = finds ? &objects[i].box : &boxes[i];
        if (!box->width)
            break;
        printf("%d %d %d %d %.17g\n", box->x, box->y, box->width, box->height, (double)box->score / D_SCORE_UNIT);
    }
    free(objects);
    free(boxes);
    free(workspace);
    free(pixels);
    return 0;
}
