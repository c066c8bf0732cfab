#include "dataset/read/loading.h"

#include <math.h>
#include <string.h>

#include "format/image/image.h"
#include "format/text/csv.h"
#include "format/text/named_columns.h"
#include "io/unicode.h"
#include "op/cast.h"
#include "sink/blanks.h"
#include "syntax/csv.h"

void *tu_add_zeros(tu_record *record, const char *name, tu_dtype dtype, const tu_shape *shape)
{
    enum { MOST_GIB = 16 };
    int64_t size = 0;
    if (!tu_shape_bytes(shape, (int64_t)tu_dtype_size(dtype), &size))
        return NULL;
    if (size > MOST_GIB * TU_KIB * TU_MIB)
        return tu_fail_null("its %s would be %s; the limit is %d GiB", name, TU_SHAPE_TEXT(shape),
                            MOST_GIB);
    tu_tensor *tensor = tu_tensor_zeros(dtype, shape);
    return tensor && tu_record_set(record, name, tensor) ? tensor->data : NULL;
}

bool tu_set_int(tu_record *record, const char *name, int64_t value)
{
    return tu_record_set(record, name, tu_tensor_from(TU_I64, TU_SCALAR, &value));
}

bool tu_set_label(const tu_loading *loading, const char *const *names, int64_t count)
{
    const tu_classes *classes = loading->dataset->classes;
    if (!loading->dataset->is_multi_label)
        return count == 0 || tu_set_int(loading->record, "label", tu_classes_find(classes, *names));
    float *flags =
        tu_add_zeros(loading->record, "label", TU_F32, TU_SHAPE((int64_t)classes->list.count));
    for (int64_t i = 0; flags && i < count; i++) {
        const int64_t index = tu_classes_find(classes, names[i]);
        if (index < 0)
            return tu_fail("its class '%s' was not there when the dataset was opened", names[i]);
        flags[index] = 1;
    }
    return flags;
}

bool tu_add_fields(tu_record *record, const tu_record *others)
{
    for (size_t i = 0; others && i < others->fields.count; i++) {
        const tu_field *field = &others->fields.items[i];
        if (!tu_record_get(record, field->name) &&
            !tu_record_set(record, field->name, field->tensor))
            return false;
    }
    return others;
}

bool tu_is_plain_text(tu_bytes bytes)
{
    return bytes.size == 0 || (!memchr(bytes.data, 0, bytes.size) && tu_is_utf8(bytes));
}

static bool load_tensors(tu_loading *loading, const tu_tensor *bytes)
{
    const tu_dataset *dataset = loading->dataset;
    /* A lone file may be an annotation that no kind reads, which only decoding shows. */
    if (dataset->options->no_images)
        return dataset->entries || tu_decode_record_with(bytes, dataset->options->csv);
    return tu_add_fields(loading->record, tu_decode_record_with(bytes, dataset->options->csv));
}

static bool load_by_name(tu_loading *loading, const char *path)
{
    const tu_csv_options *csv = loading->dataset->options->csv;
    const char *member = NULL;
    const char *file = tu_split_member(path, &member);
    const tu_record *record = !csv || !file || !member
                                  ? tu_read_record(path)
                                  : tu_read_named_columns(tu_read_file(file), csv, member);
    return record &&
           (loading->dataset->options->no_images || tu_add_fields(loading->record, record));
}

static bool load_missing(const tu_loading *loading, const char *path)
{
    const tu_dataset *dataset = loading->dataset;
    if (!dataset->options->no_images)
        return tu_fail("%s is missing%s", path ? path : "its picture",
                       dataset->kind->takes_image_folder
                           ? "; --images names the pictures' folder, and --no-images needs none"
                           : "");
    return tu_load_declared_size(loading);
}

static bool load_present(tu_loading *loading, const char *path)
{
    tu_input *input = loading->dataset->kind == &tu_files_kind && loading->dataset->pipe
                          ? loading->dataset->pipe
                          : tu_input_open(path, NULL);
    const tu_tensor *bytes = input ? tu_input_take_rest(input) : NULL;
    if (!bytes)
        return false;
    const bool is_picture = loading->dataset->kind != &tu_files_kind ||
                            tu_has_extension(path, TU_PICTURE_EXTENSIONS) ||
                            tu_image_kind_of(tu_tensor_bytes(bytes)) != TU_IMAGE_OTHER;
    loading->file = path;
    if ((is_picture ? tu_load_picture : load_tensors)(loading, bytes))
        return true;
    tu_input_blame_writer(input);
    return false;
}

bool tu_load_file(tu_loading *loading, const char *path)
{
    const tu_dataset_kind *kind = loading->dataset->kind;
    if (loading->seeks_labels && (kind == &tu_files_kind || kind == &tu_yolo_kind))
        loading->height = loading->width = 1;
    if (loading->seeks_labels && loading->height > 0)
        return true;
    if (kind != &tu_files_kind && !tu_is_file(path)) {
        if (!load_missing(loading, path))
            return false;
    } else if (kind == &tu_files_kind && tu_is_read_by_name(path)) {
        if (!load_by_name(loading, path))
            return false;
    } else if (!load_present(loading, path)) {
        return tu_fail_in("%s", strcmp(path, "-") == 0 ? "standard input" : path);
    }
    return !loading->dataset->options->no_images || !path ||
           tu_record_set(loading->record, "path", tu_tensor_string(path));
}

static tu_tensor *with_carried_type(int index, tu_tensor *given)
{
    const tu_dtype dtype = tu_carried_dtype(index);
    if (given->count == 0)
        return tu_empty_carried(index, &given->shape);
    if (given->dtype == TU_TEXT || dtype == TU_TEXT)
        return given;
    return (tu_is_float(dtype) ? tu_convert : tu_convert_exactly)(given, dtype);
}

bool tu_settle_carried_types(tu_record *record)
{
    for (int i = 0; i < TU_CARRIED_FIELDS; i++) {
        const char *name = tu_carried_name(i);
        tu_tensor *given = tu_record_get(record, name);
        if (given && !tu_record_set(record, name, with_carried_type(i, given)))
            return tu_fail_in("%s", name);
    }
    return true;
}

bool tu_settle_box_types(tu_record *record)
{
    if (!tu_settle_carried_types(record))
        return false;
    tu_tensor *boxes = tu_record_get(record, "boxes");
    const tu_tensor *labels = tu_record_get(record, "labels");
    if (labels && labels->count == 0 && !tu_add_zeros(record, "labels", TU_I64, TU_SHAPE(0)))
        return false;
    if (!boxes || boxes->count == 0)
        return !boxes || tu_add_zeros(record, "boxes", TU_F32, TU_SHAPE(0, 4));
    boxes = tu_convert(boxes, TU_F32);
    for (int64_t i = 0; boxes && i < boxes->count; i++) {
        if (!isfinite(((const float *)boxes->data)[i]))
            return tu_fail("boxes%s is not finite", tu_index_format(&boxes->shape, i).text);
    }
    return tu_record_set(record, "boxes", boxes) || tu_fail_in("boxes");
}
