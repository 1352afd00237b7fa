/* What a built library offers. The Python runtime reads these declarations too. */

/* The windows that one view tries at one level, by their corners in cells. */
typedef struct {
    int64_t pitch;
    int32_t level, view, left, top, columns, rows;
} stumpc_sheet;

/* For a window of cells. Its `scan` takes a picture from `make_picture` as the image. */
typedef struct {
    uint64_t (*measure_picture)(const void *const *tables, int32_t width, int32_t height, int32_t max_angle);
    const void *(*make_picture)(const void *const *tables, const void *source, int32_t heading, int32_t max_angle,
                                void *memory);
    size_t (*list_sheets)(const void *const *tables, const void *picture, const void *options, void *sheets,
                          size_t capacity);
    void (*cut_cells)(const void *const *tables, const void *picture, const void *places, size_t count, int are_poses,
                      void *workspace, void *cells);
    int32_t (*suppress)(const void *const *tables, void *hits, int32_t count, int32_t threshold);
    /* These two are for training, and only if the description says that findings have poses. */
    void (*propose)(const void *const *tables, const void *groups, int32_t count, void *findings);
    int32_t (*refine)(const void *picture, void *findings, int32_t count, void *spare_hits, void *workspace);
    int32_t (*describe)(const void *picture, const void *options, void *groups, int32_t count, void *workspace,
                        void *findings);
} stumpc_cell_calls;

/* For any window. A canvas is five numbers, and `limits` three or null. */
typedef struct {
    int32_t (*list_canvases)(int32_t own, int32_t most, int makes_quarter_turns, int32_t width, int32_t height,
                             int32_t *canvases);
    void (*paint_canvas)(const int32_t *canvas, const void *source, int in_colour, void *pixels);
    void (*leave_canvas)(const int32_t *canvas, void *findings, int32_t count);
    int32_t (*settle)(void *findings, int32_t count, int32_t width, int32_t height, const int32_t *limits);
} stumpc_pose_calls;

typedef struct {
    const char *description;
    const void *const *tables; /* the exact tables and the filter's, if they are built in */
    int32_t vector_bytes;
    size_t workspace_bytes;
    size_t tile_windows; /* the most hits that one tile can add */
    void (*classify)(const void *const *tables, const void *samples, size_t count, int why,
                     void *workspace, void *results);
    int (*scan)(const void *const *tables, const void *image, const void *options, int64_t *counter,
                void *workspace, void *hits, size_t capacity, size_t *count);
    int32_t (*finish)(void *hits, int32_t count, const void *image, const void *options);
    size_t (*list_levels)(const void *image, const void *options, void *levels, size_t capacity);
    void (*cut_patches)(const void *image, const void *levels, const void *hits, size_t count,
                        void *patches);
    void (*make_grey)(const void *image, ptrdiff_t pixel_stride, ptrdiff_t channel_stride, void *grey);
    double (*classify_row)(const void *const *tables, const char *row, int why);
    void (*classify_rows)(const void *const *tables, uintptr_t first, size_t count,
                          ptrdiff_t row_stride, ptrdiff_t column_stride, size_t cell_bytes, int why,
                          void *workspace, void *results);
    void (*segment)(const void *const *tables, const void *image, int32_t first, int32_t end, int why,
                    void *workspace, void *results);
    const stumpc_cell_calls *cells;
    void (*fill_row)(const char *row, int why, void *results); /* for a row of many results */
    const stumpc_pose_calls *poses;
    /* As `scan`: for the seeds of a coarse pass that has none yet, or else around its seeds. */
    int (*scan_pass)(const void *pass, const void *const *tables, const void *image, const void *options,
                     int64_t *counter, void *workspace, void *hits, size_t capacity, size_t *count);
} stumpc_interface;
