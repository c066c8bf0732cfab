/* The making of one COCO annotation file. */
#ifndef TU_DATASET_COCO_DOCUMENT_H
#define TU_DATASET_COCO_DOCUMENT_H

#include "core/carried.h"
#include "dataset/write/writer.h"
#include "io/output.h"

/* Those that it holds besides a picture with boxes and labels. */
#define TU_COCO_FIELDS                                                                             \
    "crowd|scores|masks|keypoints|" TU_POLYGONS "|" TU_RUNS "|" TU_FLIP_INDEX                      \
    "|" TU_BOX_ATTRIBUTES "|" TU_IMAGE_ATTRIBUTES "|" TU_DATASET_ATTRIBUTES

/* A counted object. From its first item on, it spools in the folder of the file `beside`, which it
 * makes if need be. The path may be NULL after a failure. */
typedef struct tu_coco_document tu_coco_document;
tu_coco_document *tu_coco_document_new(const char *beside);

/* A writer's `prepare`, which each item's record must have been through. */
bool tu_coco_prepare(const tu_record *record, tu_tensor **encoded);

/* An item that is refused leaves no trace. One that `is_own`, being from the file that the document
 * replaces, has the first claim to its ids and to the head. */
bool tu_coco_document_add(tu_coco_document *self, const tu_item *item, const char *name,
                          bool is_own);
int64_t tu_coco_document_count(const tu_coco_document *self);

/* The file has first the images at these positions, in the order of the calls, and then the rest.
 */
bool tu_coco_document_put_next(tu_coco_document *self, int64_t position);

/* Writes it, once, and does not commit. The items' labels are indices into `own`. Unless those have
 * ids, they follow `others`: the categories of the dataset's other parts, or NULL. The output may
 * be NULL after a failure. */
bool tu_coco_document_write(tu_coco_document *self, tu_output *output, const tu_classes *own,
                            const tu_classes *others);

#endif
