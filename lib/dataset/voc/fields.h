/* The fields that a VOC file gives to its record. */
#ifndef TU_DATASET_VOC_FIELDS_H
#define TU_DATASET_VOC_FIELDS_H

#include "dataset/classes.h"
#include "dataset/voc/annotation.h"

/* The carried fields that a dataset has, as bits. */
enum {
    TU_VOC_POLYGONS = 1,
    TU_VOC_PARTS = 2,
    TU_VOC_BOX_ATTRIBUTES = 4,
    TU_VOC_IMAGE_ATTRIBUTES = 8
};

unsigned tu_voc_contents(const tu_voc_annotation *annotation);

/* Adds all but the picture. `image_sets` is as from tu_voc_read_sets, and may be NULL. */
bool tu_voc_load_fields(tu_record *record, const tu_voc_annotation *annotation,
                        const tu_classes *classes, unsigned contents, const tu_text *image_sets);

#endif
