/* Tiles share the planes, on shelves, until the next one does not fit. So the windows of small
 * levels and regions share batches too. */
#define MOST_SHELVED 64

typedef struct {
    level at;
    int32_t level_index;
    region origins;
    int32_t left, top; /* in the planes */
} shelved_tile;
