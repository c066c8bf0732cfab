/* Checking and encoding a record for any kind of dataset. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "core/element.h"
#include "core/sound.h"
#include "dataset/read/loading.h"
#include "dataset/write/writer.h"
#include "io/bytes.h"
#include "io/member_path.h"
#include "io/path_pattern.h"
#include "op/box/fields.h"
#include "op/cast.h"

typedef struct {
    const tu_writer *writer;
    tu_record *record;
    tu_picture_file picture;
} preparation;

bool tu_is_prepared_field(const char *name)
{
    return strncmp(name, TU_PREPARED, strlen(TU_PREPARED)) == 0;
}

static const char *default_key(const tu_record *record, int64_t position)
{
    const tu_tensor *path = tu_record_get(record, "path");
    const char *file =
        path && path->count == 1 ? tu_string_at(path, 0) : tu_file_of(record->from.file);
    if (file &&
        (path || tu_has_extension(file, TU_PICTURE_EXTENSIONS "|npy|npz|" TU_SOUND_EXTENSIONS)))
        return path || record->from.number == 0 ? tu_path_stem(file)
                                                : tu_numbered_key(file, record->from.number);
    return tu_numbered_key("-", position);
}

static bool settle_key(const tu_writer *writer, tu_record *record, int64_t position)
{
    const tu_tensor *given = tu_record_get(record, "key");
    if (given && given->shape.rank > 0)
        return tu_fail("it has %s keys; tbatch --split takes a batch apart",
                       TU_SHAPE_TEXT(&given->shape));
    const char *key = given ? tu_string_at(given, 0) : default_key(record, position);
    if (!key || (!writer->kind->takes_twins && !tu_path_for_key("{key}", key, 0)))
        return false;
    if (!tu_is_packed(writer->kind) && (strchr(key, '\\') || strstr(key, "__MACOSX/")))
        return tu_fail("its key has a backslash or a folder __MACOSX, which readers would not "
                       "find again");
    if (!writer->kind->takes_twins && (*key == '.' || strstr(key, "/.")))
        return tu_fail("its key would make a dot-file, which readers pass over");
    return tu_record_set(record, "key", tu_tensor_string(key));
}

static bool check_plane(const preparation *self, const char *name, const tu_tensor *tensor,
                        int rank)
{
    const int64_t *dim = tensor->shape.dim;
    if (tensor->shape.rank == rank &&
        (self->picture.shape[0] == 0 || tensor->count == 0 ||
         (dim[rank - 2] == self->picture.shape[0] && dim[rank - 1] == self->picture.shape[1])))
        return true;
    return tu_fail("%s is %s, but the picture is %" PRId64 " by %" PRId64, name,
                   TU_SHAPE_TEXT(&tensor->shape), self->picture.shape[0], self->picture.shape[1]);
}

static bool prepare_mask(const preparation *self)
{
    tu_tensor *mask = tu_record_get(self->record, "mask");
    if (!mask || self->writer->kind->keeps_labels)
        return true;
    if (!check_plane(self, "mask", mask, 2))
        return false;
    const tu_tensor *pixels = tu_convert_exactly(mask, TU_U8);
    if (!pixels)
        pixels = tu_convert_exactly(mask, TU_U16);
    tu_bytes file;
    if (!pixels || !tu_image_encode(pixels, TU_IMAGE_PNG, 0, &file))
        return tu_fail_in("mask");
    return tu_record_set(self->record, TU_PREPARED_MASK, tu_copy_bytes(file));
}

/* Gives a field, if it is there, the type that writers expect; f32 must be finite. */
static bool settle_field(tu_record *record, const char *name, tu_dtype dtype, int rank,
                         int64_t last_axis)
{
    tu_tensor *given = tu_record_get(record, name);
    if (!given)
        return true;
    if (given->shape.rank != rank || (last_axis && given->shape.dim[rank - 1] != last_axis))
        return tu_fail("%s cannot have the shape %s", name, TU_SHAPE_TEXT(&given->shape));
    tu_tensor *values = (dtype == TU_I64 ? tu_convert_exactly : tu_convert)(given, dtype);
    for (int64_t i = 0; values && dtype == TU_F32 && i < values->count; i++) {
        if (!isfinite(((const float *)values->data)[i]))
            return tu_fail("%s%s is not finite", name, tu_index_format(&values->shape, i).text);
    }
    return tu_record_set(record, name, values) || tu_fail_in("%s", name);
}

/* An empty list, as JSON and np.array([]) give it, has lost the axes behind the first. */
static bool restore_axes(tu_record *record, const char *name, const tu_shape *shape)
{
    const tu_tensor *given = tu_record_get(record, name);
    return !given || !tu_shape_equal(&given->shape, TU_SHAPE(0)) ||
           tu_record_set(record, name, tu_tensor_like(given, shape));
}

static bool prepare_boxes(const preparation *self)
{
    tu_record *record = self->record;
    if (self->writer->kind->keeps_labels)
        return true;
    if (!restore_axes(record, "boxes", TU_SHAPE(0, 4)) ||
        !restore_axes(record, "keypoints", TU_SHAPE(0, 0, 3)) ||
        !restore_axes(record, "masks", TU_SHAPE(0, self->picture.shape[0], self->picture.shape[1])))
        return false;
    const tu_tensor *boxes = tu_record_get(record, "boxes");
    const tu_tensor *labels = tu_record_get(record, "labels");
    const tu_tensor *masks = tu_record_get(record, "masks");
    for (size_t i = 0; !boxes && !tu_is_packed(self->writer->kind) && i < record->fields.count;
         i++) {
        if (tu_is_box_field(record->fields.items[i].name))
            return tu_fail("it has %s but no boxes", record->fields.items[i].name);
    }
    return !boxes || (settle_field(record, "boxes", TU_F32, 2, 4) &&
                      tu_check_box_fields(record, boxes->shape.dim[0]) &&
                      ((labels && labels->dtype == TU_TEXT && labels->shape.rank == 1) ||
                       settle_field(record, "labels", TU_I64, 1, 0)) &&
                      settle_field(record, "scores", TU_F32, 1, 0) &&
                      settle_field(record, "area", TU_F32, 1, 0) &&
                      settle_field(record, "crowd", TU_BOOL, 1, 0) &&
                      settle_field(record, "ids", TU_I64, 1, 0) &&
                      settle_field(record, "keypoints", TU_F32, 3, 3) &&
                      (!masks || check_plane(self, "masks", masks, 3)));
}

bool tu_writer_prepare(const tu_writer *writer, tu_record *record, int64_t position)
{
    preparation self = {.writer = writer, .record = record};
    for (size_t i = 0; i < record->fields.count; i++) {
        if (tu_is_prepared_field(record->fields.items[i].name))
            return tu_fail("a field cannot be named '%s'", record->fields.items[i].name);
    }
    tu_tensor *encoded = NULL;
    return settle_key(writer, record, position) &&
           tu_prepare_picture(writer, record, &self.picture) && prepare_mask(&self) &&
           prepare_boxes(&self) &&
           (!writer->kind->prepare || writer->kind->prepare(record, &encoded)) &&
           tu_record_set(record, TU_PREPARED_SHAPE,
                         tu_tensor_from(TU_I64, TU_SHAPE(3), self.picture.shape)) &&
           (!self.picture.extension || tu_record_set(record, TU_PREPARED_EXTENSION,
                                                     tu_tensor_string(self.picture.extension))) &&
           (!self.picture.origin ||
            tu_record_set(record, TU_PREPARED_ORIGIN, tu_tensor_string(self.picture.origin))) &&
           (!self.picture.bytes ||
            tu_record_set(record, TU_PREPARED_PICTURE, self.picture.bytes)) &&
           (!self.picture.is_changed || tu_set_int(record, TU_PREPARED_CHANGED, 1)) &&
           (!self.picture.covers_alpha || tu_set_int(record, TU_PREPARED_COVERS_ALPHA, 1)) &&
           (!encoded || tu_record_set(record, TU_PREPARED_ENCODED, encoded));
}
