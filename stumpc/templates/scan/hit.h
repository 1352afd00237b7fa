/* A window that the model accepted, or a group of them. */
typedef struct {
    score_type score;
    score_type total; /* of the last sum, which OpenCV calls the level weight */
    int32_t x, y, width, height;
    int32_t neighbors, view;
    int32_t level, column, row; /* where it lies in the pyramid */
    int32_t link;               /* scratch for grouping */
} hit;
