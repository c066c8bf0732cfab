/* What the folders of plain files stand for: parts, classes in those, or nothing. */
#ifndef TU_DATASET_FOLDER_LAYOUT_H
#define TU_DATASET_FOLDER_LAYOUT_H

#include "core/sound.h"
#include "dataset/dataset.h"

/* The last are sounds that cannot be read, and must not be left out in silence. */
#define TU_TENSOR_EXTENSIONS                                                                       \
    TU_PICTURE_EXTENSIONS "|npy|npz|safetensors|idx|" TU_SOUND_EXTENSIONS                          \
                          "|mp3|m4a|aac|aif|aiff|wma"

enum { TU_NO_LABEL = -1 };

/* Gives the dataset its classes, if it has any, and each of its samples, which must be sorted, its
 * part, and its label as its number. */
bool tu_read_folder_layout(tu_dataset *dataset);

#endif
