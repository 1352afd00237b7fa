"""Every decision about the C is made here; the templates only loop and substitute.

`engines.lower` takes a model and a `Target` to a `Plan`:

    exact/      tables of the rules for every target, and code for those that run most often
    scan.py     Haar and LBP windows, with the 16-bit filter of vector/ before the exact rules
    rows/       table rows, many at once; and segmenters, whose patches become rows
"""
