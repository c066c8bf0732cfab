#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "dataset/read/loading.h"
#include "dataset/tfrecord/tfrecord.h"
#include "format/image/image.h"
#include "format/npy/header.h"
#include "format/reader.h"
#include "io/bounds.h"
#include "io/bytes.h"
#include "op/cast.h"
#include "op/layout.h"

const char *const tu_tf_edges[4] = {"image/object/bbox/xmin", "image/object/bbox/ymin",
                                    "image/object/bbox/xmax", "image/object/bbox/ymax"};
const char *const tu_tf_keypoint_parts[3] = {"image/object/keypoint/x", "image/object/keypoint/y",
                                             "image/object/keypoint/visibility"};
const tu_tf_column tu_tf_columns[] = {
    {"scores", "image/object/score", TU_F32},
    {"area", "image/object/area", TU_F32},
    {"crowd", "image/object/is_crowd", TU_BOOL},
    {"ids", "image/object/id", TU_I64},
    {"box_difficult", "image/object/difficult", TU_BOOL},
    {"box_truncated", "image/object/truncated", TU_BOOL},
    {0},
};

typedef struct {
    tu_loading *loading;
    const tu_tensor *frame;
    const tu_example_features *features;
    int64_t count; /* Of the boxes. */
} converter;

static tu_tensor *numbers_as(const converter *self, const char *name, tu_dtype dtype)
{
    tu_tensor *numbers = tu_feature_numbers(tu_example_take(self->features, name));
    return numbers ? tu_convert(numbers, dtype) : NULL;
}

static bool check_count(const converter *self, const char *name, int64_t count)
{
    return count == self->count ||
           tu_fail("%s has %" PRId64 " values for %" PRId64 " boxes", name, count, self->count);
}

/* A dataset of TensorFlow Datasets calls its picture `image`. */
static const char *picture_feature(const converter *self)
{
    const tu_bytes file = tu_feature_only_string(tu_example_find(self->features, "image"));
    return tu_image_kind_of(file) == TU_IMAGE_OTHER ? TU_TF_PICTURE : "image";
}

static bool load_picture(const converter *self)
{
    tu_loading *loading = self->loading;
    const tu_tensor *height = numbers_as(self, TU_TF_HEIGHT, TU_I64);
    const tu_tensor *width = numbers_as(self, TU_TF_WIDTH, TU_I64);
    const tu_strings *picture =
        tu_feature_strings(tu_example_take(self->features, picture_feature(self)));
    if (!height || !width || !picture)
        return false;
    tu_example_take(self->features, TU_TF_FORMAT);
    loading->has_fractions = true;
    if (height->count == 1 && width->count == 1) {
        loading->height = *(const int64_t *)height->data;
        loading->width = *(const int64_t *)width->data;
    }
    if (picture->count == 0 || picture->items[0].size == 0)
        return tu_load_declared_size(loading);
    const tu_bytes file = picture->items[0];
    const tu_tensor *bytes =
        tu_tensor_over(self->frame->buffer, file.data, TU_U8, 1, TU_SHAPE((int64_t)file.size));
    return bytes && tu_load_picture(loading, bytes);
}

/* Of the pixel coordinates that give this fraction, a round one is the likeliest. */
static float to_pixels(float fraction, int64_t size)
{
    const double exact = (double)fraction * (double)size;
    const double rounded = round(exact * 100) / 100;
    return (float)((float)(rounded / (double)size) == fraction ? rounded : exact);
}

/* Spreads a feature over one column of a table, in pixels if `size` is not 0. */
static bool fill_column(const converter *self, const char *name, int64_t size, int column,
                        tu_tensor *table)
{
    const int64_t columns = table->shape.dim[table->shape.rank - 1];
    const tu_tensor *values = numbers_as(self, name, TU_F32);
    if (values && values->count * columns != table->count)
        return tu_fail("%s has %" PRId64 " values, not %" PRId64, name, values->count,
                       table->count / columns);
    for (int64_t i = 0; values && i < values->count; i++) {
        const float value = ((const float *)values->data)[i];
        ((float *)table->data)[i * columns + column] = size ? to_pixels(value, size) : value;
    }
    return values;
}

static int64_t extent(const converter *self, int axis)
{
    return axis % 2 ? self->loading->height : self->loading->width;
}

static bool load_boxes(converter *self)
{
    const tu_tensor *first = numbers_as(self, tu_tf_edges[0], TU_F32);
    tu_tensor *boxes = first ? tu_tensor_new(TU_F32, TU_SHAPE(first->count, 4)) : NULL;
    if (!boxes)
        return false;
    self->count = first->count;
    if (self->count > 0 && (extent(self, 0) <= 0 || extent(self, 1) <= 0))
        return tu_fail("its boxes are fractions of a size that it does not have");
    for (int edge = 0; edge < 4; edge++) {
        if (!fill_column(self, tu_tf_edges[edge], extent(self, edge), edge, boxes))
            return false;
    }
    return tu_record_set(self->loading->record, "boxes", boxes);
}

/* The id decides only where the example has no name for the class, or one that the id bears out.
 * Gives -1 on failure. */
static int64_t label_of(const tu_loading *loading, int64_t id, const char *name)
{
    const tu_dataset *dataset = loading->dataset;
    const tu_label_map *map =
        (const tu_label_map *)dataset->state + (loading->sample - dataset->samples->items);
    const tu_classes *listed = map->classes;
    const int64_t index = tu_classes_find_id(listed, id);
    if (index >= 0 && (!*name || strcmp(listed->list.items[index].name, name) == 0))
        return map->places[index];
    const int64_t named = *name && dataset->classes ? tu_classes_find(dataset->classes, name) : -1;
    if (named >= 0)
        return named;
    const int64_t *alias =
        listed->aliases ? tu_dict_find(listed->aliases, name, strlen(name)) : NULL;
    if (index >= 0 && alias && *alias == id)
        return map->places[index];
    const char *lack = map->path                   ? "in "
                       : dataset->options->classes ? "among those of --classes"
                                                   : "listed; --classes names them";
    tu_error_set(TU_ERROR_DATA, "its class '%s' (id %" PRId64 ") is not %s%s", name,
                 id == TU_NO_CLASS_ID ? 0 : id, lack, map->path ? map->path : "");
    return -1;
}

static tu_tensor *labels_of(const converter *self, const char *id_feature, const char *name_feature)
{
    const tu_tensor *ids = numbers_as(self, id_feature, TU_I64);
    const tu_strings *names = tu_feature_strings(tu_example_take(self->features, name_feature));
    const int64_t count = ids && names ? tu_max(ids->count, (int64_t)names->count) : 0;
    tu_tensor *labels = ids && names ? tu_tensor_new(TU_I64, TU_SHAPE(count)) : NULL;
    for (int64_t i = 0; labels && i < count; i++) {
        const int64_t id = i < ids->count ? ((const int64_t *)ids->data)[i] : TU_NO_CLASS_ID;
        const tu_bytes text = (size_t)i < names->count ? names->items[i] : (tu_bytes){0};
        const char *name = tu_copy_string((const char *)text.data, text.size);
        const int64_t label = name ? label_of(self->loading, id, name) : -1;
        if (label < 0)
            return NULL;
        ((int64_t *)labels->data)[i] = label;
    }
    return labels;
}

static bool load_columns(const converter *self)
{
    tu_record *record = self->loading->record;
    for (const tu_tf_column *column = tu_tf_columns; column->field; column++) {
        const bool is_given = tu_example_take(self->features, column->feature);
        const bool is_area = strcmp(column->field, "area") == 0;
        const bool has_default = is_area || strcmp(column->field, "crowd") == 0;
        tu_tensor *values = numbers_as(self, column->feature, column->dtype);
        if (values && values->count == 0 && has_default) {
            const float *box = tu_record_get(record, "boxes")->data;
            values = tu_tensor_zeros(column->dtype, TU_SHAPE(self->count));
            for (int64_t i = 0; values && is_area && i < self->count; i++, box += 4)
                ((float *)values->data)[i] = (box[2] - box[0]) * (box[3] - box[1]);
        } else if (values && values->count == 0 && (!is_given || self->count > 0)) {
            continue;
        }
        if (!values || !check_count(self, column->feature, values->count) ||
            !tu_record_set(record, column->field, values))
            return false;
    }
    return true;
}

/* The field is made once the first mask has borne out the size, which may only be declared. */
static bool add_instance(const converter *self, tu_bytes file, const tu_shape *shape, int64_t index)
{
    TU_SCOPE;
    tu_record *record = self->loading->record;
    const tu_tensor *bytes = tu_copy_bytes(file);
    const tu_tensor *mask = bytes ? tu_convert(tu_decode_mask(bytes), TU_BOOL) : NULL;
    if (mask && !tu_shape_equal(&mask->shape, TU_SHAPE(shape->dim[1], shape->dim[2])))
        return tu_fail("a mask is %s, unlike its picture", TU_SHAPE_TEXT(&mask->shape));
    if (!mask || (index == 0 && !tu_add_zeros(record, "masks", TU_U8, shape)))
        return false;
    uint8_t *masks = tu_record_get(record, "masks")->data;
    memcpy(masks + index * mask->count, mask->data, tu_tensor_size(mask));
    return true;
}

/* Masks are PNG files, or one long list of floats. */
static bool load_instance_masks(const converter *self)
{
    const tu_feature *feature = tu_example_take(self->features, TU_TF_OBJECT_MASKS);
    if (!feature || (feature->list.size == 0 && self->count > 0))
        return true;
    const tu_shape shape = *TU_SHAPE(self->count, extent(self, 1), extent(self, 0));
    tu_record *record = self->loading->record;
    if (feature->kind != TU_FEATURE_BYTES)
        return tu_record_set(
            record, "masks",
            tu_reshape(tu_convert(numbers_as(self, feature->name, TU_BOOL), TU_U8), &shape));
    const tu_strings *files = tu_feature_strings(feature);
    if (!files || !check_count(self, feature->name, (int64_t)files->count))
        return false;
    for (int64_t i = 0; i < self->count; i++) {
        if (!add_instance(self, files->items[i], &shape, i))
            return tu_fail_in("%s", feature->name);
    }
    return self->count > 0 || tu_add_zeros(record, "masks", TU_U8, &shape);
}

static bool load_keypoints(const converter *self)
{
    enum { VISIBLE = 2 };
    const tu_tensor *xs = numbers_as(self, tu_tf_keypoint_parts[0], TU_F32);
    const tu_tensor *given = numbers_as(self, "keypoints" TU_TF_SHAPE_SUFFIX, TU_I64);
    if (!xs || !given || (xs->count == 0 && given->count != 3))
        return xs && given;
    const int64_t each = self->count > 0     ? xs->count / self->count
                         : given->count == 3 ? ((const int64_t *)given->data)[1]
                                             : 0;
    tu_tensor *points = tu_tensor_new(TU_F32, TU_SHAPE(self->count, each, 3));
    for (int64_t i = 0; points && i < points->count; i++)
        ((float *)points->data)[i] = VISIBLE;
    for (int part = 0; points && part < 3; part++) {
        const char *name = tu_tf_keypoint_parts[part];
        if ((part < 2 || tu_example_take(self->features, name)) &&
            !fill_column(self, name, part < 2 ? extent(self, part) : 0, part, points))
            return false;
    }
    if (points && tu_example_find(self->features, TU_TF_KEYPOINT_SCORES) &&
        !fill_column(self, TU_TF_KEYPOINT_SCORES, 0, 2, points))
        return false;
    return tu_record_set(self->loading->record, "keypoints", points);
}

static bool load_objects(converter *self)
{
    if (!self->loading->dataset->has_boxes && !tu_example_take(self->features, tu_tf_edges[0]))
        return true;
    tu_tensor *labels =
        load_boxes(self) ? labels_of(self, TU_TF_OBJECT_IDS, TU_TF_OBJECT_NAMES) : NULL;
    const bool is_unlabelled = labels && labels->count == 0 && self->count > 0;
    return labels &&
           (is_unlabelled || (check_count(self, TU_TF_OBJECT_IDS, labels->count) &&
                              tu_record_set(self->loading->record, "labels", labels))) &&
           load_columns(self) && load_instance_masks(self) && load_keypoints(self);
}

static bool load_image_annotation(const converter *self)
{
    tu_record *record = self->loading->record;
    const tu_strings *mask = tu_feature_strings(tu_example_take(self->features, TU_TF_MASK));
    tu_tensor *label = mask ? labels_of(self, TU_TF_CLASS_ID, TU_TF_CLASS_NAME) : NULL;
    if (!label)
        return false;
    tu_example_take(self->features, TU_TF_MASK_FORMAT);
    const tu_tensor *bytes = mask->count ? tu_copy_bytes(mask->items[0]) : NULL;
    if (mask->count && (!bytes || !tu_record_set(record, "mask", tu_decode_mask(bytes))))
        return tu_fail_in("%s", TU_TF_MASK);
    return label->count == 0 ||
           tu_record_set(record, "label", label->count == 1 ? tu_reshape(label, TU_SCALAR) : label);
}

/* Text, or else a .npy file or plain bytes: a row for each string, padded with zeros. */
static tu_tensor *from_strings(const tu_strings *strings, bool is_list)
{
    size_t width = 0;
    size_t total = 0;
    bool is_text = true;
    for (size_t i = 0; i < strings->count; i++) {
        width = strings->items[i].size > width ? strings->items[i].size : width;
        total += strings->items[i].size;
        is_text &= tu_is_plain_text(strings->items[i]);
    }
    const int64_t count = (int64_t)strings->count;
    if (count == 1 && tu_starts_with(strings->items[0], TU_NPY_MAGIC, TU_NPY_MAGIC_SIZE)) {
        const tu_record *record = tu_decode_record(tu_copy_bytes(strings->items[0]));
        return record ? tu_record_result(record) : NULL;
    }
    if (count == 1 && !is_text && !is_list)
        return tu_copy_bytes(strings->items[0]);
    if (!tu_check_padding(count, (int64_t)width, (int64_t)total))
        return NULL;
    tu_tensor *tensor = is_text ? tu_tensor_new_text(width ? width : 1, TU_SHAPE(count))
                                : tu_tensor_zeros(TU_U8, TU_SHAPE(count, (int64_t)width));
    for (int64_t i = 0; tensor && i < count; i++)
        memcpy((char *)tensor->data + (size_t)i * tu_tensor_row_size(tensor),
               strings->items[i].data, strings->items[i].size);
    return count == 1 && !is_list ? tu_tensor_row(tensor, 0) : tensor;
}

static tu_tensor *plain_feature(const converter *self, const tu_feature *feature)
{
    const bool is_bytes = feature->kind == TU_FEATURE_BYTES;
    const tu_strings *strings = is_bytes ? tu_feature_strings(feature) : NULL;
    tu_tensor *tensor = !is_bytes ? tu_feature_numbers(feature)
                        : strings ? from_strings(strings, strstr(feature->name, "/object/"))
                                  : NULL;
    const char *name = tensor ? tu_sprintf("%s" TU_TF_SHAPE_SUFFIX, feature->name) : NULL;
    if (!name)
        return NULL;
    if (!tu_example_take(self->features, name))
        return tensor->count == 1 && tu_is_any_of(feature->name, "label|id|epoch|subkey|rate")
                   ? tu_reshape(tensor, TU_SCALAR)
                   : tensor;
    const tu_tensor *dims = numbers_as(self, name, TU_I64);
    tu_shape shape = {0};
    for (int64_t i = 0; dims && i < dims->count; i++) {
        if (!tu_shape_insert(&shape, shape.rank, ((const int64_t *)dims->data)[i]))
            return NULL;
    }
    return dims ? tu_reshape(tensor, &shape) : NULL;
}

bool tu_load_features(tu_loading *loading, const tu_tensor *frame,
                      const tu_example_features *features)
{
    converter self = {loading, frame, features, 0};
    if (!load_picture(&self) || !load_image_annotation(&self) || !load_objects(&self))
        return false;
    for (size_t i = 0; i < features->count; i++) {
        const tu_feature *feature = &features->items[i];
        if (!feature->is_used &&
            !tu_record_add(loading->record, feature->name, plain_feature(&self, feature)))
            return tu_fail_in("feature %s", feature->name);
    }
    return tu_settle_carried_types(loading->record);
}
