/* A sample's picture. */
#include <string.h>

#include "core/space.h"
#include "dataset/picture_source.h"
#include "dataset/read/loading.h"
#include "format/foreign.h"
#include "format/image/deferred.h"
#include "format/image/frames.h"
#include "format/reader.h"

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

static tu_tensor *picture_in(const tu_record *record)
{
    const tu_field *field = record ? tu_record_main(record) : NULL;
    if (field && field->tensor->shape.rank < 2)
        return tu_fail_null("it is no picture");
    return field ? field->tensor : NULL;
}

tu_tensor *tu_decode_array(const tu_tensor *bytes)
{
    return picture_in(bytes->count ? tu_decode_record(bytes) : tu_fail_null("it is empty"));
}

/* A name may be all that tells: a camera's raw file is a TIFF, and a PGM may be numbers in text. */
bool tu_check_picture_format(const char *path, tu_bytes file)
{
    const tu_image_kind kind = tu_image_kind_of(file);
    if ((kind != TU_IMAGE_OTHER && kind != TU_IMAGE_TIFF) || tu_is_foreign(file) || !path ||
        !tu_has_extension(path, TU_UNREADABLE_PICTURE_EXTENSIONS))
        return true;
    const char *stem = tu_without_extension(path, TU_UNREADABLE_PICTURE_EXTENSIONS);
    return stem && tu_fail(TU_FOREIGN_PICTURE, path + strlen(stem));
}

/* Only of a JPEG can a region be decoded. */
static tu_tensor *decode_picture(const tu_loading *loading, const tu_tensor *bytes)
{
    const tu_dataset *dataset = loading->dataset;
    const tu_bytes file = tu_tensor_bytes(bytes);
    const tu_image_options options = {.channels = dataset->options->channels,
                                      .may_be_piped =
                                          dataset->kind == &tu_files_kind && dataset->pipe};
    const bool may_be_video =
        dataset->kind == &tu_files_kind &&
        (dataset->pipe || !tu_has_extension(loading->sample->path, TU_PICTURE_EXTENSIONS));
    if (may_be_video && !tu_check_lone_frame(file))
        return NULL;
    const char *name = loading->file ? loading->file : loading->member;
    tu_tensor *image =
        loading->defers && !options.may_be_piped && tu_image_kind_of(file) == TU_IMAGE_JPEG
            ? tu_defer_picture(bytes, tu_picture_decode, options.channels, name)
            : tu_picture_decode(file, &options);
    if (image && !may_be_video)
        tu_warn_of_frames(tu_record_key(loading->record), file);
    return image;
}

static bool set_image(const tu_loading *loading, tu_tensor *image, const tu_tensor *bytes)
{
    const char *path = loading->file ? loading->file : loading->sample->path;
    return tu_note_picture_source(image, bytes, loading->info.channels,
                                  loading->dataset->pipe ? loading->file : path) &&
           tu_record_set(loading->record, "image", image);
}

/* Only an annotation makes a picture of pages. A tar file may have none, so it loses no page. */
bool tu_is_volume(const tu_loading *loading)
{
    const tu_dataset_kind *kind = loading->dataset->kind;
    return loading->info.is_stack &&
           (kind == &tu_files_kind || (kind == &tu_tar_kind && !loading->info.has_bands));
}

/* A plain file's axes go with it. */
static bool load_volume(const tu_loading *loading, const tu_tensor *bytes)
{
    const tu_record *record = tu_decode_record(bytes);
    if (!set_image(loading, picture_in(record), bytes))
        return false;
    const tu_space space = tu_main_space(record);
    return loading->dataset->kind != &tu_files_kind || tu_record_add_space(loading->record, &space);
}

bool tu_load_picture(tu_loading *loading, const tu_tensor *bytes)
{
    const tu_read_options *options = loading->dataset->options;
    const tu_bytes file = tu_tensor_bytes(bytes);
    tu_image_info info = {0};
    tu_tensor *image = NULL;
    if (!tu_check_picture_format(loading->sample->path, file))
        return false;
    if (tu_image_kind_of(file) == TU_IMAGE_OTHER) {
        image = tu_decode_array(bytes);
        if (!image)
            return false;
        info = (tu_image_info){image->shape.dim[0], image->shape.dim[1], 0, 1};
    } else if (!tu_image_probe(file, &info)) {
        return false;
    }
    loading->info = info;
    tu_settle_size(loading, &info);
    if (options->no_images)
        return set_size(loading->record, info.height, info.width);
    if (tu_is_volume(loading))
        return load_volume(loading, bytes);
    return set_image(loading, image ? image : decode_picture(loading, bytes), bytes);
}
