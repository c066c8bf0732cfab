/* Annotation files that a dataset's reader passes over, so that pictures would lose their labels.
 * All of it applies only if --from is not given. */
#ifndef TU_DATASET_READ_STRAYS_H
#define TU_DATASET_READ_STRAYS_H

#include "dataset/dataset.h"

#define TU_STRAY_EXTENSIONS "txt|xml|json"

/* Fails, naming it and --from with this kind, if the file may hold annotations. */
bool tu_refuse_stray(const char *path, const char *kind);

/* For kinds with a file for each picture: fails if one of the dataset's pictures has none, but a
 * file near it that none of `all` uses seems meant for it. `root` holds the folders of labels. */
bool tu_refuse_strays(const tu_dataset *dataset, const tu_samples *all, const char *root,
                      const char *kind);

/* For a file that is known to hold annotations. */
bool tu_fail_stray(const char *path, const char *kind);

#endif
