/* Samples that would have one key, as a.png and a.jpg would. */
#ifndef TU_DATASET_READ_TWINS_H
#define TU_DATASET_READ_TWINS_H

#include "dataset/files.h"

/* Gives such samples of one part keys that keep their extensions; where that does not tell them
 * apart, ~2 and so on follows, in the order of their paths. The scope owns the keys. */
bool tu_tell_twins_apart(tu_samples *samples);

#endif
