/* ---- Tests on a window of cells, for the exact rules ------------------------------------- */

typedef struct {
    const uint8_t *cells;
    const tap_type *features;
} sample;

HOT int32_t feature_at(sample in, int32_t index)
{
    return in.cells[in.features[2 * index]] - in.cells[in.features[2 * index + 1]];
}

HOT int answer(const exact_tables *model, const node_row *node, sample in)
{
    (void)model;
    return feature_at(in, node->feature) < node->threshold;
}
