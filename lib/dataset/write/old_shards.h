/* The samples that a folder of shards has before a run. They cannot be replaced one by one, so a
 * run that would lose or double some is refused. */
#ifndef TU_DATASET_WRITE_OLD_SHARDS_H
#define TU_DATASET_WRITE_OLD_SHARDS_H

#include "dataset/write/writer.h"

bool tu_check_old_shards(const tu_writer *writer);

#endif
