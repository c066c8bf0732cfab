/* Old samples that do not lie where the kind puts its own, as in Roboflow's layout. The new files
 * hide theirs, which stay, since other programs may use them. */
#ifndef TU_DATASET_WRITE_FOREIGN_H
#define TU_DATASET_WRITE_FOREIGN_H

#include "dataset/write/arrivals.h"

/* Adds the pictures of the writer's `foreign` to the set. Fails unless the run gives all again. */
bool tu_check_foreign_samples(const tu_arrivals *arrivals, tu_file_set *pictures);

/* Once all is settled: tells of the pictures that a run in place leaves behind. */
bool tu_warn_of_unused_pictures(const tu_writer *writer, const tu_old_samples *olds);

#endif
