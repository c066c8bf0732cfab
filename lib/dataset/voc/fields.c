#include "dataset/voc/fields.h"

#include <math.h>
#include <string.h>

#include "dataset/attributes.h"
#include "dataset/read/loading.h"
#include "io/bounds.h"

unsigned tu_voc_contents(const tu_voc_annotation *annotation)
{
    unsigned contents = (annotation->parts.count > 0 ? TU_VOC_PARTS : 0) |
                        (annotation->attributes->length > 1 ? TU_VOC_IMAGE_ATTRIBUTES : 0);
    for (int64_t i = 0; i < annotation->count; i++) {
        const tu_voc_object *object = &annotation->objects[i];
        contents |= (object->outline.polygon_count > 0 ? TU_VOC_POLYGONS : 0) |
                    (*object->attributes ? TU_VOC_BOX_ATTRIBUTES : 0);
    }
    return contents;
}

static bool load_boxes(tu_record *record, const tu_voc_annotation *annotation,
                       const tu_classes *classes)
{
    const int64_t count = annotation->count;
    float *boxes = tu_add_zeros(record, "boxes", TU_F32, TU_SHAPE(count, 4));
    int64_t *labels = tu_add_zeros(record, "labels", TU_I64, TU_SHAPE(count));
    bool *difficult = tu_add_zeros(record, "box_difficult", TU_BOOL, TU_SHAPE(count));
    bool *truncated = tu_add_zeros(record, "box_truncated", TU_BOOL, TU_SHAPE(count));
    if (!boxes || !labels || !difficult || !truncated)
        return false;
    for (int64_t i = 0; i < count; i++) {
        const tu_voc_object *object = &annotation->objects[i];
        memcpy(boxes + 4 * i, object->box, sizeof object->box);
        labels[i] = tu_classes_find(classes, object->name);
        difficult[i] = object->is_difficult;
        truncated[i] = object->is_truncated;
    }
    return true;
}

static bool load_parts(tu_record *record, const tu_voc_annotation *annotation)
{
    const int64_t size = sizeof(tu_voc_box);
    int64_t most = 0;
    for (int64_t i = 0; i < annotation->count; i++)
        most = tu_max(most, annotation->objects[i].parts.end - annotation->objects[i].parts.begin);
    if (!tu_check_padding(annotation->count, most * size, (int64_t)annotation->parts.count * size))
        return tu_fail_in(TU_BOX_PARTS);
    tu_voc_box *boxes =
        tu_add_zeros(record, TU_BOX_PARTS, TU_F32, TU_SHAPE(annotation->count, most, 4));
    for (int64_t i = 0; boxes && i < annotation->count; i++) {
        const tu_range own = annotation->objects[i].parts;
        for (int64_t k = 0; k < most; k++)
            boxes[i * most + k] = own.begin + k < own.end ? annotation->parts.items[own.begin + k]
                                                          : (tu_voc_box){{NAN, NAN, NAN, NAN}};
    }
    return boxes;
}

static bool load_image_attributes(tu_record *record, const tu_voc_annotation *annotation,
                                  const tu_text *image_sets)
{
    const char *own = annotation->attributes->data;
    const char *text = own[1] ? tu_sprintf("%s}", own) : "";
    if (image_sets)
        text = tu_text_string(image_sets)
                   ? tu_sprintf("%s%s\"image_sets\":%s}}", own, own[1] ? "," : "", image_sets->data)
                   : NULL;
    return text && tu_record_set(record, TU_IMAGE_ATTRIBUTES, tu_tensor_string(text));
}

bool tu_voc_load_fields(tu_record *record, const tu_voc_annotation *annotation,
                        const tu_classes *classes, unsigned contents, const tu_text *image_sets)
{
    const int64_t count = annotation->count;
    tu_outline *outlines = tu_alloc((size_t)count, sizeof *outlines);
    const char **attributes = tu_alloc((size_t)count, sizeof *attributes);
    if (!outlines || !attributes)
        return false;
    for (int64_t i = 0; i < count; i++) {
        outlines[i] = annotation->objects[i].outline;
        attributes[i] = annotation->objects[i].attributes;
    }
    return load_boxes(record, annotation, classes) &&
           (!(contents & TU_VOC_POLYGONS) || tu_set_polygons(record, outlines, count)) &&
           (!(contents & TU_VOC_PARTS) || load_parts(record, annotation)) &&
           (!(contents & TU_VOC_BOX_ATTRIBUTES) ||
            tu_set_box_attributes(record, attributes, count)) &&
           (!(contents & TU_VOC_IMAGE_ATTRIBUTES) ||
            load_image_attributes(record, annotation, image_sets));
}
