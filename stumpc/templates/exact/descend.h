/* The leaf that a sample reaches from a node. The tests on its way are counted. */
HOT int32_t find_leaf(const exact_tables *model, int32_t at, sample in, int32_t *tests)
{
    for (; at >= 0; ++*tests)
        at = model->nodes[at].next[answer(model, model->nodes + at, in)];
    return ~at;
}
