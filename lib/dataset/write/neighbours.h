/* Pictures may be shared with annotations that a run does not write: those of another format in
 * the same folder, or of another dataset behind a link. */
#ifndef TU_DATASET_WRITE_NEIGHBOURS_H
#define TU_DATASET_WRITE_NEIGHBOURS_H

#include "dataset/write/writer.h"

/* Fails if such pictures would change. `changed` has those of the writer's own old samples. */
bool tu_check_neighbours(const tu_writer *writer, tu_file_set *changed);

#endif
