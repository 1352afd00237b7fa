/* Where one component of pixel (x, y) is: first[(y >> row_shift) * stride + (x >> shift) * step]. */
typedef struct {
    const uint8_t *first;
    ptrdiff_t stride, step;
    int32_t shift, row_shift;
} component;

/* The components are grey; red, green and blue; a low and a high byte; or Y, U and V. */
enum { SOURCE_GREY, SOURCE_RGB, SOURCE_RGB565, SOURCE_VIDEO_YUV, SOURCE_FULL_YUV };

/* A frame of any pixel format. */
typedef struct {
    int32_t kind, width, height;
    component components[3];
} pixel_source;
