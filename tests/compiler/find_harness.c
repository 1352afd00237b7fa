/* Runs `d_find` on planes of exactly their sizes, so that a sanitizer sees any step outside them.
 * Usage: harness FORMAT WIDTH HEIGHT FULL_RANGE MAX_ANGLE NEIGHBORS [PLANE_FILE STRIDE]...
 * With CALIBRATED defined, it takes the confidence from the environment. */
#include <stdio.h>
#include <stdlib.h>

#include "d.h"

#ifndef D_SCORE_UNIT
#define D_SCORE_UNIT 1
#endif
#define REAL(value) ((double)(value) / D_SCORE_UNIT)

static uint8_t *read_plane(const char *path)
{
    FILE *file = fopen(path, "rb");
    const size_t size = (fseek(file, 0, SEEK_END), (size_t)ftell(file));
    uint8_t *bytes = malloc(size);
    rewind(file);
    if (fread(bytes, 1, size, file) != size || fclose(file))
        exit(2);
    return bytes;
}

int main(int argc, char **argv)
{
    d_frame frame = {(d_format)atoi(argv[1]), atoi(argv[2]), atoi(argv[3]), {NULL}, {0}, atoi(argv[4])};
    d_options options = d_default_options();
    d_object *objects = NULL;
    d_status status;
    char *workspace = NULL;
    size_t bytes = 0, capacity = 0, count, i;
    int k;
    options.min_neighbors = atoi(argv[6]);
#ifdef CALIBRATED
    options.confidence = atof(getenv("CONFIDENCE")) * (D_SCORE_UNIT > 1 ? 1000 : 1);
#endif
    for (k = 0; 8 + 2 * k < argc; k++)
        frame.planes[k] = read_plane(argv[7 + 2 * k]), frame.strides[k] = atoi(argv[8 + 2 * k]);
#ifdef D_WORKSPACE_SIZE
    if (D_WORKSPACE_SIZE(frame.width, frame.height) < d_workspace_size(frame.width, frame.height))
        return 3;
#endif
    do { /* from no memory at all, by the sizes that each refusal asks for */
        workspace = realloc(workspace, bytes + 1);
        objects = realloc(objects, capacity * sizeof *objects + 1);
        status = d_find(&frame, &options, atoi(argv[5]), workspace + 1, bytes, objects, capacity, &count);
        bytes = status == D_WORKSPACE_TOO_SMALL ? count : bytes;
        capacity = status == D_TOO_MANY_BOXES ? count : capacity;
    } while (status == D_WORKSPACE_TOO_SMALL || status == D_TOO_MANY_BOXES);
    printf("%d\n", (int)status);
    for (i = 0; i < count; i++) {
        const d_object *o = objects + i;
        printf("%d %d %d %d %.6f %d %.6f %.6f", o->box.x, o->box.y, o->box.width, o->box.height, REAL(o->box.score),
               o->label, REAL(o->angle), REAL(o->chance));
#if D_LANDMARK_COUNT
        for (k = 0; k < D_LANDMARK_COUNT; k++)
            printf(" %.6f %.6f", REAL(o->landmarks[k][0]), REAL(o->landmarks[k][1]));
#endif
        putchar('\n');
    }
    for (k = 0; k < 3; k++)
        free((void *)frame.planes[k]);
    free(workspace);
    free(objects);
    return 0;
}
