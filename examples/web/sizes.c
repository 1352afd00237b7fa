/* What detector.mjs cannot read from the header: an object's size depends on the model's landmarks. */
#include "detector.h"

size_t object_bytes(void) { return sizeof(detector_object); }
