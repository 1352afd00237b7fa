/* Runs an exported detector named "d" on buffers of exactly the stated sizes, so that a sanitizer
 * sees any step outside them. Usage: harness PIXELS WIDTH HEIGHT SCALE NEIGHBORS */
#include <stdio.h>
#include <stdlib.h>

#include "d.h"

int main(int argc, char **argv)
{
    d_options options = d_default_options();
    d_image image;
    d_box *boxes = NULL;
    d_status status;
    char *workspace = NULL;
    uint8_t *pixels;
    size_t bytes = 0, capacity = 0, count, area, i;
    FILE *file = argc == 6 ? fopen(argv[1], "rb") : NULL;
    if (!file)
        return 2;
    image.stride = image.width = atoi(argv[2]);
    image.height = atoi(argv[3]);
    options.scale_factor = atof(argv[4]);
    options.min_neighbors = atoi(argv[5]);
    area = (size_t)image.width * (size_t)image.height;
    image.pixels = pixels = malloc(area);
    if (fread(pixels, 1, area, file) != area)
        return 2;
    fclose(file);
    do { /* from no memory at all, by the sizes that each refusal asks for */
        workspace = realloc(workspace, bytes + 1);
        boxes = realloc(boxes, capacity * sizeof *boxes + 1);
        status = d_detect(&image, &options, workspace + 1, bytes, boxes, capacity, &count);
        bytes = status == D_WORKSPACE_TOO_SMALL ? count : bytes;
        capacity = status == D_TOO_MANY_BOXES ? count : capacity;
    } while (status == D_WORKSPACE_TOO_SMALL || status == D_TOO_MANY_BOXES);
    if (status == D_BAD_ARGUMENT)
        puts("refused");
    for (i = 0; i < count; i++)
        printf("%d %d %d %d\n", boxes[i].x, boxes[i].y, boxes[i].width, boxes[i].height);
    free(workspace);
    free(boxes);
    free(pixels);
    return 0;
}
