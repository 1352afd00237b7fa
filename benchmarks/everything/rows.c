/* Reads as many rows of doubles as its argument says, and prints the CPU seconds to score them. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "d.h"

int main(int argc, char **argv)
{
    const size_t count = (size_t)atol(argv[argc - 1]), bytes = d_workspace_size();
    double *rows = malloc(count * D_COLUMNS * sizeof *rows), *scores = malloc(count * sizeof *scores);
    void *workspace = malloc(bytes);
    clock_t start;
    if (fread(rows, D_COLUMNS * sizeof *rows, count, stdin) != count)
        return 1;
    start = clock();
    if (d_classify_rows(rows, count, D_COLUMNS, 1, workspace, bytes, NULL, scores) != D_OK)
        return 1;
    printf("%.6f\n", (double)(clock() - start) / CLOCKS_PER_SEC);
    return 0;
}
