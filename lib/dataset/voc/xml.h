/* The text of a Pascal VOC annotation file. */
#ifndef TU_DATASET_VOC_XML_H
#define TU_DATASET_VOC_XML_H

#include "core/carried.h"
#include "dataset/write/writer.h"

/* Those that it holds besides a picture with boxes and labels. */
#define TU_VOC_FIELDS                                                                              \
    "crowd|box_difficult|box_truncated|" TU_POLYGONS "|" TU_BOX_PARTS "|" TU_BOX_ATTRIBUTES        \
    "|" TU_IMAGE_ATTRIBUTES

/* The scope owns it. The item's labels are indices into the classes. It refuses what would not read
 * back the same. The picture's name may be NULL after a failure. */
const tu_text *tu_voc_xml(const tu_item *item, const tu_classes *classes, const char *file_name);

/* Whether a line of a list, of keys or of classes, reads back as this text. */
bool tu_voc_fits_a_line(const char *text);

#endif
