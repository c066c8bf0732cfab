#include "core/sample_fields.h"

#include <string.h>

bool tu_is_box_field(const char *name)
{
    return strncmp(name, "box_", 4) == 0 ||
           tu_choice_index("boxes|labels|scores|area|crowd|ids|masks|keypoints", name) >= 0;
}

bool tu_lists_classes(const char *name)
{
    return tu_choice_index("classes|class_ids", name) >= 0;
}

bool tu_describes_sample(const tu_field *field)
{
    const tu_shape *shape = &field->tensor->shape;
    if (shape->rank != 1)
        return tu_shape_equal(shape, TU_SHAPE(3, 3)) && strcmp(field->name, "transform") == 0;
    return tu_lists_classes(field->name) ||
           tu_choice_index("size|source_size|target_size", field->name) >= 0;
}

bool tu_is_picture_field(const tu_field *field)
{
    return field->tensor->shape.rank >= 2 && tu_choice_index("image|mask|masks", field->name) >= 0;
}

int64_t tu_count_own_boxes(const tu_record *record)
{
    const tu_tensor *boxes = tu_record_get(record, "boxes");
    return boxes && boxes->shape.rank == 2 ? boxes->shape.dim[0] : -1;
}
