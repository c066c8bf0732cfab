/* The file for a record's picture: one that is copied, or the image encoded. */
#include <inttypes.h>
#include <string.h>

#include "core/element.h"
#include "dataset/attributes.h"
#include "dataset/picture_source.h"
#include "dataset/write/placing.h"
#include "format/reader.h"
#include "io/bytes.h"
#include "op/cast.h"
#include "op/image/trace.h"

typedef struct {
    const tu_writer *writer;
    tu_record *record;
    tu_picture_file *file;
    bool has_bands; /* Two or four channels are then not colours and alpha. */
} choosing;

/* TensorFlow decodes no others, and ignores their orientation. Ultralytics passes over a PPM. */
static bool can_hold(const choosing *self, tu_image_kind kind, const tu_image_info *info)
{
    if (self->writer->kind == &tu_yolo_writer)
        return kind != TU_IMAGE_PPM;
    return self->writer->kind != &tu_tfrecord_writer ||
           ((kind == TU_IMAGE_JPEG || kind == TU_IMAGE_PNG) && info->orientation <= 1);
}

/* A file keeps its own extension, unless some reader would pass it over for that. */
static bool use_file(const choosing *self, tu_tensor *bytes, const char *path)
{
    const char *dot = path ? strrchr(tu_base_name(path), '.') : NULL;
    const bool is_usual = dot && !tu_is_packed(self->writer->kind) &&
                          tu_is_any_of(dot + 1, self->writer->kind == &tu_yolo_writer
                                                    ? "jpg|jpeg|mpo|png|tif|tiff|webp|bmp"
                                                    : TU_READABLE_PICTURE_EXTENSIONS);
    self->file->extension =
        is_usual ? dot + 1 : tu_image_extension(tu_image_kind_of(tu_tensor_bytes(bytes)));
    self->file->bytes = self->writer->options->no_images ? NULL : bytes;
    return true;
}

static tu_image_kind kind_for(const choosing *self, const tu_tensor *image, bool keeps_pixels)
{
    const tu_write_options *options = self->writer->options;
    const int64_t channels = self->file->shape[2];
    const bool is_plain = image->dtype == TU_U8 || image->dtype == TU_U16;
    if (options->image_format != TU_IMAGE_OTHER)
        return options->image_format;
    if (self->writer->kind != &tu_tfrecord_writer &&
        (is_plain ? channels > 4 || (self->has_bands && channels % 2 == 0) : keeps_pixels))
        return TU_IMAGE_TIFF;
    return (keeps_pixels && options->quality == 0) || image->dtype == TU_U16 || channels % 2 == 0
               ? TU_IMAGE_PNG
               : TU_IMAGE_JPEG;
}

static bool encode(const choosing *self, const tu_tensor *image, bool keeps_pixels)
{
    const tu_write_options *options = self->writer->options;
    const tu_image_kind kind = kind_for(self, image, keeps_pixels);
    tu_bytes file;
    self->file->extension = tu_image_extension(kind);
    if (options->no_images)
        return true;
    if (!tu_image_encode(image, kind, options->quality ? (int)options->quality : TU_JPEG_QUALITY,
                         &file))
        return false;
    self->file->bytes = tu_copy_bytes(file);
    return self->file->bytes;
}

static bool measure_image(const choosing *self, const tu_tensor *image)
{
    const tu_shape *shape = &image->shape;
    if (shape->rank < 2 || shape->rank > 3)
        return tu_fail("an image is H,W or H,W,C, not %s%s", TU_SHAPE_TEXT(shape),
                       shape->rank > 3 ? "; tbatch --split takes a batch apart" : "");
    self->file->shape[0] = shape->dim[0];
    self->file->shape[1] = shape->dim[1];
    self->file->shape[2] = shape->rank == 3 ? shape->dim[2] : 1;
    return true;
}

/* Whether a file can stand for the image. A new file must be upright and have
 * no channel that the image has lost; `is_there` says that the dataset has it already. */
static bool shows(const choosing *self, const tu_tensor *bytes, const tu_tensor *image,
                  bool is_there)
{
    TU_SCOPE;
    const tu_write_options *options = self->writer->options;
    const int64_t *shape = self->file->shape;
    const tu_bytes file = tu_tensor_bytes(bytes);
    const tu_image_kind kind = tu_image_kind_of(file);
    tu_image_info info;
    if (kind == TU_IMAGE_OTHER || options->quality > 0 ||
        (options->image_format != TU_IMAGE_OTHER && options->image_format != kind) ||
        !tu_image_probe(file, &info) || info.height != shape[0] || info.width != shape[1] ||
        (!is_there && info.orientation > 1) || (info.channels > shape[2] && shape[2] < 3) ||
        !can_hold(self, kind, &info))
        return false;
    const int channels = shape[2] == 3 || shape[2] == 4 ? (int)shape[2] : 0;
    const tu_tensor *pixels = tu_picture_decode(file, &(tu_image_options){.channels = channels});
    return pixels && pixels->dtype == image->dtype && pixels->count == image->count &&
           memcmp(pixels->data, image->data, tu_tensor_size(image)) == 0;
}

/* A record that was read from a picture file need not come from tread. */
static tu_tensor *stored_picture(const tu_record *record, const tu_tensor *image)
{
    const char *path = record->from.file;
    if (image->source)
        return tu_read_picture_source(image);
    return path && tu_has_extension(path, TU_READABLE_PICTURE_EXTENSIONS) && tu_is_file(path)
               ? tu_read_file(path)
               : NULL;
}

static bool is_of_bands(const tu_tensor *bytes)
{
    tu_image_info info;
    return bytes && tu_image_kind_of(tu_tensor_bytes(bytes)) == TU_IMAGE_TIFF &&
           tu_image_probe(tu_tensor_bytes(bytes), &info) && info.has_bands;
}

/* Ultralytics would drop a PNG's fourth channel, though the YAML file counts it. */
static bool counts_channels(const choosing *self)
{
    TU_SCOPE;
    const tu_tree *attributes = NULL;
    if (self->file->shape[2] % 2 != 0 ||
        !tu_attributes_at(self->record, TU_DATASET_ATTRIBUTES, 0, &attributes))
        return false;
    const char *yaml = tu_tree_text(tu_tree_get(attributes, "yolo"), "yaml");
    return yaml && tu_tree_get(tu_tree_from_yaml_text(yaml), "channels");
}

/* tread gives alpha only when asked to. --image-format asks for a conversion. */
static bool covers_alpha(const choosing *self, const tu_tensor *old)
{
    TU_SCOPE;
    const tu_write_options *options = self->writer->options;
    tu_image_info info;
    if (options->no_images || options->image_format != TU_IMAGE_OTHER ||
        self->file->shape[2] % 2 == 0 || !tu_image_probe(tu_tensor_bytes(old), &info) ||
        info.has_bands || info.channels % 2 != 0)
        return false;
    const tu_tensor *pixels = tu_picture_decode(tu_tensor_bytes(old), NULL);
    const double opaque = !pixels || tu_is_float(pixels->dtype) ? 1
                          : pixels->dtype == TU_U16             ? UINT16_MAX
                                                                : UINT8_MAX;
    for (int64_t i = info.channels - 1; pixels && i < pixels->count; i += info.channels) {
        if (tu_real_at(pixels, i) != opaque)
            return true;
    }
    return false;
}

static bool prepare_image(choosing *self, const tu_tensor *image)
{
    const char *stem = tu_stem_of_record(self->writer, self->record);
    if (!stem || !measure_image(self, image))
        return false;
    if (self->writer->kind->holds_no_pictures)
        return true;
    self->file->is_changed = !image->source;
    const char *old_path = tu_old_picture(self->writer, stem);
    tu_tensor *old = old_path ? tu_read_file(old_path) : NULL;
    self->file->origin = tu_picture_source_path(image);
    if (old && image->source && shows(self, old, image, true))
        return use_file(self, old, old_path);
    tu_tensor *stored = stored_picture(self->record, image);
    if (stored && shows(self, stored, image, false))
        return use_file(self, stored, NULL);
    self->file->origin = NULL;
    self->has_bands = is_of_bands(old) || is_of_bands(stored) || counts_channels(self);
    self->file->covers_alpha = old && covers_alpha(self, old);
    const bool replaces_lossless = old && !tu_image_is_lossy(tu_tensor_bytes(old));
    return encode(self, image, image->source || replaces_lossless);
}

static const char *own_extension(const char *path)
{
    /* Without any .gz, since that is undone in reading. */
    const char *stem = tu_path_stem(path);
    const char *dot = stem ? tu_base_name(path) + strlen(stem) : NULL;
    return !dot ? NULL : *dot ? tu_copy_string(dot + 1, strcspn(dot + 1, ".")) : "jpg";
}

/* Only COCO, folders and tar can find such files again. */
static bool copy_tensors(const choosing *self, tu_tensor *bytes)
{
    const tu_writer_kind *kind = self->writer->kind;
    if (self->writer->options->no_images)
        return true;
    if (kind->annotation_folder || kind == &tu_tfrecord_writer)
        return tu_fail("it is no picture that %s can hold", kind->name);
    self->file->bytes = bytes;
    return tu_decode_record(bytes);
}

static bool copy_picture(const choosing *self, tu_tensor *bytes, const char *path)
{
    const tu_bytes file = tu_tensor_bytes(bytes);
    int64_t *shape = self->file->shape;
    tu_image_info info;
    if (tu_image_kind_of(file) == TU_IMAGE_OTHER)
        return copy_tensors(self, bytes);
    if (!tu_image_probe(file, &info))
        return false;
    if (shape[0] > 0 && (shape[0] != info.height || shape[1] != info.width))
        return tu_fail("it is %" PRId64 " by %" PRId64 ", but the record's size is %" PRId64
                       " by %" PRId64,
                       info.height, info.width, shape[0], shape[1]);
    shape[0] = info.height;
    shape[1] = info.width;
    shape[2] = info.channels;
    if (self->writer->options->no_images || can_hold(self, tu_image_kind_of(file), &info))
        return use_file(self, bytes, path);
    const tu_tensor *image = tu_picture_decode(file, NULL);
    return image && measure_image(self, image) && encode(self, image, true);
}

static bool copy_file(const choosing *self, const tu_tensor *field)
{
    const char *path = field->count == 1 ? tu_string_at(field, 0) : tu_fail_null("path is a list");
    self->file->origin = path;
    self->file->extension = path ? own_extension(path) : NULL;
    if (!self->file->extension)
        return false;
    if (self->writer->options->no_images && !tu_is_file(path))
        return true;
    tu_tensor *bytes = tu_read_file(path);
    return bytes && (copy_picture(self, bytes, path) || tu_fail_in("%s", path));
}

static bool read_size(const tu_record *record, int64_t *shape)
{
    tu_tensor *given = tu_record_get(record, "size");
    const tu_tensor *size = given && given->count == 2 ? tu_convert_exactly(given, TU_I64) : NULL;
    if (size)
        memcpy(shape, size->data, 2 * sizeof *shape);
    return !given || (size && shape[0] > 0 && shape[1] > 0) ||
           tu_fail("size must be a height and a width");
}

bool tu_prepare_picture(const tu_writer *writer, tu_record *record, tu_picture_file *file)
{
    choosing self = {writer, record, file};
    const bool is_packed = tu_is_packed(writer->kind);
    const tu_tensor *path = tu_record_get(record, "path");
    const bool may_be_x = !is_packed && !path && !tu_has_result_beside(record);
    const char *name = may_be_x && !tu_record_get(record, "image") ? "x" : "image";
    const tu_tensor *image = tu_record_get(record, name);
    if (image)
        return prepare_image(&self, image) && tu_record_remove(record, name) &&
               (!path || tu_record_remove(record, "path"));
    if (!read_size(record, file->shape) ||
        (path && !(copy_file(&self, path) && tu_record_remove(record, "path"))))
        return false;
    if (!path && !writer->options->no_images && (!is_packed || file->shape[0] > 0))
        return tu_fail("it has neither image nor path; read it with its picture, or say "
                       "--no-images for annotations alone");
    if (!is_packed && !writer->kind->keeps_labels && file->shape[0] == 0)
        return tu_fail("%s needs the picture's size, but it has no size field", writer->kind->name);
    if (!path && file->shape[0] > 0)
        file->extension = writer->options->image_format == TU_IMAGE_PNG ? "png" : "jpg";
    return true;
}
