/* ---- The library's functions for objects at any angle ------------------------------------ */

static int32_t list_canvases(int32_t own, int32_t most, int makes_quarter_turns, int32_t width, int32_t height,
                             int32_t *canvases)
{
    int32_t index = 0, count = 0, heading;
    while (next_heading(own, most, makes_quarter_turns, &index, &heading))
        ((canvas *)canvases)[count++] = canvas_for(heading, width, height);
    return count;
}

static void paint_canvas(const int32_t *of, const void *source, int in_colour, void *pixels)
{
    paint((const canvas *)of, (const pixel_source *)source, in_colour, (uint8_t *)pixels);
}

static void leave_canvas(const int32_t *of, void *found, int32_t count) { bring_back((const canvas *)of, (finding *)found, count); }

static int32_t settle(void *found, int32_t count, int32_t width, int32_t height, const int32_t *limits)
{
    count = place_findings((finding *)found, count, width, height);
    return limits ? keep_surest((finding *)found, count, (const overlap_limits *)limits) : count;
}

static const stumpc_pose_calls POSE_CALLS = {list_canvases, paint_canvas, leave_canvas, settle};
