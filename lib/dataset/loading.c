#include "dataset/loading.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "core/log.h"
#include "format/exif.h"
#include "format/image.h"
#include "format/reader.h"
#include "format/unicode.h"
#include "op/cast.h"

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

static bool set_size(tu_record *record, int64_t height, int64_t width)
{
    const int64_t size[] = {height, width};
    return tu_record_set(record, "size", tu_tensor_from(TU_I64, TU_SHAPE(2), size));
}

bool tu_load_declared_size(const tu_loading *loading)
{
    return loading->height <= 0 || loading->width <= 0 ||
           set_size(loading->record, loading->height, loading->width);
}

bool tu_is_plain_text(tu_bytes bytes)
{
    return bytes.size == 0 || (!memchr(bytes.data, 0, bytes.size) && tu_is_utf8(bytes));
}

static void settle_size(tu_loading *loading, const tu_image_info *info)
{
    if (loading->height > 0 && loading->width > 0 &&
        (loading->height != info->height || loading->width != info->width)) {
        if (tu_exif_swaps_axes(info->orientation) && loading->height == info->width &&
            loading->width == info->height) {
            loading->turn = info->orientation;
            return;
        }
        tu_warn("%s: the picture is %" PRId64 " high and %" PRId64 " wide, but its annotation says "
                "%" PRId64 " and %" PRId64,
                tu_record_key(loading->record), info->height, info->width, loading->height,
                loading->width);
    }
    loading->height = info->height;
    loading->width = info->width;
}

/* A TIFF, or whatever else stands where a picture should. */
static tu_tensor *decode_other(const tu_tensor *bytes)
{
    const tu_record *record = bytes->count ? tu_decode_record(bytes) : tu_fail_null("it is empty");
    const tu_field *field = record ? tu_record_main(record) : NULL;
    if (field && field->tensor->shape.rank < 2)
        return tu_fail_null("it is no picture");
    return field ? field->tensor : NULL;
}

static tu_tensor *decode_picture(const tu_loading *loading, tu_bytes file, const tu_region *only)
{
    return tu_image_decode(
        file, &(tu_image_options){.channels = loading->dataset->options->channels, .only = only});
}

static tu_region used_pixels(const tu_loading *loading)
{
    tu_region region = loading->pixels;
    loading->user->narrow(loading->user->context, loading->record, &region);
    return region;
}

bool tu_confirm_picture(const tu_loading *loading)
{
    if (!loading->picture)
        return true;
    const tu_region used = used_pixels(loading);
    return memcmp(&used, &loading->decoded, sizeof used) == 0 ||
           tu_record_set(loading->record, "image",
                         decode_picture(loading, tu_tensor_bytes(loading->picture), NULL));
}

bool tu_load_picture(tu_loading *loading, const tu_tensor *bytes)
{
    const tu_read_options *options = loading->dataset->options;
    const tu_bytes file = tu_tensor_bytes(bytes);
    tu_image_info info = {0};
    tu_tensor *image = NULL;
    if (tu_image_kind_of(file) == TU_IMAGE_OTHER) {
        image = decode_other(bytes);
        if (!image)
            return false;
        info = (tu_image_info){image->shape.dim[0], image->shape.dim[1], 0, 1};
    } else if (!tu_image_probe(file, &info)) {
        return false;
    }
    settle_size(loading, &info);
    if (options->no_images)
        return set_size(loading->record, info.height, info.width);
    if (loading->user && tu_image_kind_of(file) == TU_IMAGE_JPEG) {
        loading->picture = bytes;
        loading->pixels = (tu_region){{0, info.height}, {0, info.width}};
        loading->decoded = used_pixels(loading);
    }
    if (!image)
        image = decode_picture(loading, file, loading->picture ? &loading->decoded : NULL);
    return tu_record_set(loading->record, "image", image);
}

static bool load_tensors(tu_loading *loading, const tu_tensor *bytes)
{
    return loading->dataset->options->no_images ||
           tu_add_fields(loading->record, tu_decode_record(bytes));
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
    return (is_picture ? tu_load_picture : load_tensors)(loading, bytes);
}

bool tu_load_file(tu_loading *loading, const char *path)
{
    if (loading->dataset->kind != &tu_files_kind && !tu_is_file(path)) {
        if (!load_missing(loading, path))
            return false;
    } else if (!load_present(loading, path)) {
        return tu_fail_in("%s", strcmp(path, "-") == 0 ? "standard input" : path);
    }
    return !loading->dataset->options->no_images || !path ||
           tu_record_set(loading->record, "path", tu_tensor_string(path));
}

bool tu_settle_box_types(tu_record *record)
{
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

/* A mask that was saved as a colour picture, but is grey all over. */
static tu_tensor *only_channel(const tu_tensor *picture)
{
    const int64_t *dim = picture->shape.dim;
    tu_tensor *mask = tu_tensor_like(picture, TU_SHAPE(dim[0], dim[1]));
    const size_t size = picture->item_size;
    const unsigned char *pixel = picture->data;
    for (int64_t i = 0; mask && i < mask->count; i++, pixel += (size_t)dim[2] * size) {
        if (dim[2] >= 3 && memcmp(pixel, pixel + size, 2 * size) != 0)
            return tu_fail_null("a mask must be grey or have a palette, but this has colours");
        memcpy((unsigned char *)mask->data + (size_t)i * size, pixel, size);
    }
    return mask;
}

tu_tensor *tu_decode_mask(const tu_tensor *bytes)
{
    const tu_bytes file = tu_tensor_bytes(bytes);
    if (tu_image_kind_of(file) == TU_IMAGE_OTHER)
        return decode_other(bytes);
    tu_tensor *picture = tu_image_decode(file, &(tu_image_options){.indices = true});
    return picture && picture->shape.rank == 3 ? only_channel(picture) : picture;
}

static void turn_point(const tu_loading *loading, float *point)
{
    const bool mirrors_x = loading->turn == 7 || loading->turn == 8;
    const bool mirrors_y = loading->turn == 6 || loading->turn == 7;
    const float x = mirrors_x ? (float)loading->width - point[0] : point[0];
    point[0] = mirrors_y ? (float)loading->height - point[1] : point[1];
    point[1] = x;
}

static void turn_box(const tu_loading *loading, float *box)
{
    turn_point(loading, box);
    turn_point(loading, box + 2);
    for (int axis = 0; axis < 2; axis++) {
        const float first = box[axis];
        if (first > box[axis + 2]) {
            box[axis] = box[axis + 2];
            box[axis + 2] = first;
        }
    }
}

static void turn_keypoint(const tu_loading *loading, float *point)
{
    if (point[2] != 0)
        turn_point(loading, point);
}

static bool turn_rows(const tu_loading *loading, const char *name, int64_t length,
                      void (*turn)(const tu_loading *loading, float *row))
{
    tu_tensor *given = tu_record_get(loading->record, name);
    tu_tensor *rows = tu_tensor_copy(tu_convert(given, TU_F32));
    for (int64_t at = 0; rows && at + length <= rows->count; at += length)
        turn(loading, (float *)rows->data + at);
    return !given || tu_record_set(loading->record, name, rows);
}

/* Turns H,W or N,H,W, unless it has the upright size already. */
static bool turn_masks(const tu_loading *loading, const char *name)
{
    const tu_tensor *masks = tu_record_get(loading->record, name);
    const int rank = masks ? masks->shape.rank : 0;
    if (rank < 2 || masks->shape.dim[rank - 2] != loading->height ||
        masks->shape.dim[rank - 1] != loading->width)
        return true;
    tu_shape shape = masks->shape;
    shape.dim[rank - 2] = loading->width;
    shape.dim[rank - 1] = loading->height;
    tu_tensor *turned = tu_tensor_like(masks, &shape);
    for (int64_t at = 0; turned && at < masks->count; at += loading->height * loading->width) {
        TU_SCOPE;
        const tu_tensor *one = tu_exif_turn(
            tu_tensor_view(masks, at, TU_SHAPE(loading->height, loading->width, 1)), loading->turn);
        if (!one)
            return false;
        memcpy((char *)turned->data + (size_t)at * masks->item_size, one->data,
               tu_tensor_size(one));
    }
    return tu_record_set(loading->record, name, turned);
}

bool tu_turn_annotation(const tu_loading *loading)
{
    if (loading->turn == 0)
        return true;
    tu_warn("%s: its annotation has the picture's size from before the EXIF rotation, so it was "
            "turned too",
            tu_record_key(loading->record));
    return turn_rows(loading, "boxes", 4, turn_box) &&
           turn_rows(loading, "keypoints", 3, turn_keypoint) && turn_masks(loading, "masks") &&
           turn_masks(loading, "mask");
}
