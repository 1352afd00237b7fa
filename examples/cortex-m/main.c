/* Finds the objects in one frame, and prints them with the time and the stack that it took. */
#include "board.h"
#include "detector.h"

#define MOST_BOXES 32
#define SPARE_BYTES (DETECTOR_READS_COLOUR ? 1024 : 3072) /* room for more accepted windows, in a crowded frame */

static uint8_t workspace[DETECTOR_WORKSPACE_SIZE(FRAME_WIDTH, FRAME_HEIGHT) + SPARE_BYTES];

#if DETECTOR_READS_COLOUR
static detector_object objects[MOST_BOXES];
#define BOX(i) objects[i].box

/* The emulator loads the frame in RGB565 after the grey one. */
static detector_status search_frame(size_t *count)
{
    const detector_frame frame = {DETECTOR_FORMAT_RGB565, FRAME_WIDTH, FRAME_HEIGHT,
                                  {camera_frame() + FRAME_WIDTH * FRAME_HEIGHT}, {2 * FRAME_WIDTH}, 0};
    return detector_find(&frame, NULL, DETECTOR_OWN_ANGLES, workspace, sizeof workspace, objects, MOST_BOXES, count);
}
#else
static detector_box boxes[MOST_BOXES];
#define BOX(i) boxes[i]

static detector_status search_frame(size_t *count)
{
    const detector_image image = {camera_frame(), FRAME_WIDTH, FRAME_HEIGHT, FRAME_WIDTH};
    return detector_detect(&image, NULL, workspace, sizeof workspace, boxes, MOST_BOXES, count);
}
#endif

static void print_number(const char *before, uint32_t number)
{
    char digits[11] = {0}, *first = digits + 10;
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    print(before);
    print(first);
}

int main(void)
{
    size_t count, i;
    const uint32_t start = clock_microseconds();
    const detector_status status = search_frame(&count);
    print_number("microseconds ", clock_microseconds() - start);
    print_number("\nstack ", stack_bytes_used());
    print_number("\nstatus ", status);
    for (i = 0; i < MOST_BOXES && BOX(i).width; i++) { /* in a crowded frame, the surest */
        print_number("\nbox ", (uint32_t)BOX(i).x);
        print_number(" ", (uint32_t)BOX(i).y);
        print_number(" ", (uint32_t)BOX(i).width);
        print_number(" ", (uint32_t)BOX(i).height);
    }
    print("\n");
    return 0;
}
