/* TFRecord files: their frames, keys and classes. */
#include <inttypes.h>
#include <string.h>

#include "core/carried.h"
#include "dataset/read/loading.h"
#include "dataset/read/parts.h"
#include "dataset/tfrecord/tfrecord.h"
#include "io/bytes.h"
#include "op/cast.h"

/* The field of a packed sample: its example, and then that example's checksum. */
#define FRAME "frame"

typedef struct {
    tu_object object;
    const char *path;
    tu_input *input; /* NULL after damage, as the next frame cannot be found. */
    int64_t number;
} cursor;

static bool ends_in_checksum(tu_bytes bytes)
{
    bytes.size -= TU_FRAME_CHECKSUM_SIZE;
    return tu_frame_checksum(bytes) ==
           tu_load_number(bytes.data + bytes.size, TU_FRAME_CHECKSUM_SIZE, false);
}

static tu_bytes example_in(const tu_tensor *frame)
{
    return (tu_bytes){frame->data, tu_tensor_size(frame) - TU_FRAME_CHECKSUM_SIZE};
}

/* TensorFlow's own names go on after the extension, as in train.record-00000-of-00010. */
bool tu_is_tfrecord_name(const char *name)
{
    return tu_has_extension(name, TU_TFRECORD_EXTENSIONS) || strstr(name, ".tfrecord-") ||
           strstr(name, ".record-") || (strstr(name, "-of-") && !strchr(name, '.'));
}

static bool starts_with_frame(tu_bytes head)
{
    return head.size >= TU_FRAME_HEADER_SIZE &&
           ends_in_checksum((tu_bytes){head.data, TU_FRAME_HEADER_SIZE});
}

/* Deflate, and a check that makes the first two bytes a multiple of 31. */
static bool starts_as_zlib(tu_bytes head)
{
    return head.size >= 2 && (head.data[0] & 0x8F) == 8 &&
           tu_load_number(head.data, 2, true) % 31 == 0 && !starts_with_frame(head);
}

/* TensorFlow compresses with gzip, which every input undoes, or with zlib. Accepts NULL. */
static tu_input *frames_in(tu_input *input)
{
    tu_bytes head;
    if (!input || !tu_input_peek(input, TU_FRAME_HEADER_SIZE, &head))
        return NULL;
    return starts_as_zlib(head) ? tu_input_through_zlib(input) : input;
}

static bool matches(const tu_dataset *dataset, tu_bytes head)
{
    if (dataset->entries)
        return tu_dataset_has_shards(dataset, tu_is_tfrecord_name);
    if (starts_as_zlib(head)) {
        tu_input *input = frames_in(tu_input_from_bytes(tu_copy_bytes(head)));
        if (!input || !tu_input_peek(input, TU_FRAME_HEADER_SIZE, &head))
            head.size = 0;
    }
    return tu_is_tfrecord_name(dataset->source) || starts_with_frame(head);
}

const char *tu_label_map_of(const char *path)
{
    const char *stem = tu_without_extension(path, TU_TFRECORD_EXTENSIONS);
    if (!stem)
        return NULL;
    size_t length = strlen(stem);
    const char *dash = strrchr(tu_base_name(stem), '-');
    if (dash && dash[1] && strspn(dash + 1, "0123456789") == strlen(dash + 1))
        length = (size_t)(dash - stem);
    return tu_sprintf("%.*s.pbtxt", (int)length, stem);
}

static void destroy(void *object)
{
    tu_release(((cursor *)object)->input);
}

static void *enter(const tu_dataset *dataset, const tu_sample *file, tu_input *input)
{
    (void)dataset;
    input = frames_in(input);
    cursor *self = input ? tu_object_new(sizeof *self, destroy) : NULL;
    if (self) {
        self->path = file->path;
        self->input = tu_retain(input);
    }
    return self;
}

static bool take_frame(tu_input *input, tu_tensor **frame)
{
    tu_bytes head;
    if (!tu_input_peek(input, TU_FRAME_HEADER_SIZE, &head))
        return false;
    if (head.size < TU_FRAME_HEADER_SIZE)
        return head.size == 0 || tu_input_cut_short(input);
    const uint64_t length = tu_load_number(head.data, TU_FRAME_LENGTH_SIZE, false);
    if (!starts_with_frame(head))
        return tu_fail("the checksum of its length is wrong: the file is damaged, or no TFRecord");
    if (length > INT32_MAX)
        return tu_fail("it claims %" PRIu64 " bytes; the limit for a tf.Example is 2 GiB", length);
    tu_input_advance(input, TU_FRAME_HEADER_SIZE);
    *frame = tu_input_take(input, length + TU_FRAME_CHECKSUM_SIZE);
    return *frame;
}

static bool next_frame(cursor *self, tu_tensor **frame)
{
    *frame = NULL;
    if (!self->input || take_frame(self->input, frame))
        return true;
    tu_release(self->input);
    self->input = NULL;
    return tu_fail_in("record %" PRId64, self->number);
}

/* The one string of a feature, if it is text; else NULL, and the feature counts as unused. */
static const char *text_of(const tu_example_features *features, const char *name)
{
    tu_feature *feature = features ? tu_example_find(features, name) : NULL;
    const tu_bytes text = tu_feature_only_string(feature);
    if (!feature || text.size == 0 || memchr(text.data, 0, text.size))
        return NULL;
    feature->is_used = true;
    return tu_copy_string((const char *)text.data, text.size);
}

/* NULL if the example has no name of its own. */
static const char *key_in(const tu_example_features *features)
{
    const char *key = text_of(features, "key");
    const char *file = key ? NULL : text_of(features, TU_TF_FILE_NAME);
    if (file)
        return tu_key_of_picture(file);
    return key ? key : text_of(features, TU_TF_SOURCE_ID);
}

static const char *part_in(const tu_example_features *features)
{
    const bool is_scalar = features && !tu_example_find(features, TU_SPLIT TU_TF_SHAPE_SUFFIX);
    return is_scalar ? text_of(features, TU_SPLIT) : NULL;
}

/* An example that is damaged fails when it is loaded, which checks it on any thread. */
static bool unpack(void *state, tu_record **packed)
{
    cursor *self = state;
    tu_tensor *frame = NULL;
    if (!next_frame(self, &frame))
        return false;
    if (!frame)
        return true;
    const tu_example_features *features = tu_example_parse(example_in(frame));
    const char *key = key_in(features);
    const char *part = part_in(features);
    if (!key)
        key = tu_numbered_key(self->path, self->number);
    self->number++;
    *packed = key ? tu_record_new() : NULL;
    return *packed && tu_record_set(*packed, "key", tu_tensor_string(key)) &&
           tu_record_set(*packed, FRAME, frame) &&
           (!part || tu_record_set(*packed, TU_SPLIT, tu_tensor_string(part)));
}

static bool note_classes(tu_classes *classes, const tu_tensor *frame,
                         const tu_example_features *features, const char *id_feature,
                         const char *name_feature)
{
    const tu_tensor *ids =
        tu_convert(tu_feature_numbers(tu_example_take(features, id_feature)), TU_I64);
    const tu_strings *names = tu_feature_strings(tu_example_take(features, name_feature));
    for (int64_t i = 0; ids && names && i < tu_max(ids->count, (int64_t)names->count); i++) {
        const int64_t id = i < ids->count ? ((const int64_t *)ids->data)[i] : TU_NO_CLASS_ID;
        const tu_bytes text = (size_t)i < names->count ? names->items[i] : (tu_bytes){0};
        const char *name = text.size || i >= ids->count
                               ? tu_copy_string((const char *)text.data, text.size)
                               : tu_sprintf("%" PRId64, id);
        if (!name)
            return false;
        const bool has_id = tu_classes_find_id(classes, id) >= 0;
        const bool is_known = tu_classes_find(classes, name) >= 0 ? has_id || i >= ids->count
                                                                  : has_id && text.size == 0;
        if (!is_known && ends_in_checksum(tu_tensor_bytes(frame)) &&
            !tu_classes_add(classes, name, id))
            return false;
    }
    return true;
}

/* Looks at up to `most` examples for classes, and for whether the dataset has boxes. */
static bool survey_file(tu_dataset *dataset, tu_classes *classes, const char *path, int64_t most)
{
    TU_SCOPE;
    tu_input *input = frames_in(tu_input_open(path, NULL));
    for (int64_t i = 0; input && i < most; i++) {
        TU_SCOPE;
        tu_tensor *frame = NULL;
        if (!take_frame(input, &frame) || !frame)
            break;
        const tu_example_features *features = tu_example_parse(example_in(frame));
        if (features && tu_example_take(features, tu_tf_edges[0]))
            dataset->has_boxes = true;
        if (features && classes &&
            (!note_classes(classes, frame, features, TU_TF_OBJECT_IDS, TU_TF_OBJECT_NAMES) ||
             !note_classes(classes, frame, features, TU_TF_CLASS_ID, TU_TF_CLASS_NAME)))
            return false;
    }
    return true;
}

static const char *label_map_in(const char *folder, const tu_entries *entries)
{
    const char *name = tu_entry_named(entries, TU_LABEL_MAP);
    return tu_join_path(folder, name ? name : tu_entry_with_extension(entries, "pbtxt"));
}

/* In a folder, any label map; beside a file, the one of its name. */
static const char *find_label_map(const tu_dataset *dataset)
{
    if (dataset->entries)
        return label_map_in(dataset->source, dataset->entries);
    const char *path = dataset->pipe ? NULL : tu_label_map_of(dataset->source);
    return tu_is_file(path) ? path : NULL;
}

/* Gives each file of a folder the label map of its own name as its annotation, else any in its
 * part's folder. */
static bool find_own_maps(const tu_dataset *dataset)
{
    const char *last_folder = dataset->source;
    const char *beside = NULL;
    for (size_t i = 0; dataset->entries && i < dataset->samples->count; i++) {
        tu_sample *file = &dataset->samples->items[i];
        const char *folder = tu_folder_of(file->path);
        const char *own = tu_label_map_of(file->path);
        if (!folder || !own)
            return false;
        if (strchr(tu_path_below(dataset->source, file->path), '/') &&
            strcmp(folder, last_folder) != 0)
            beside = label_map_in(folder, tu_list_folder(folder));
        last_folder = folder;
        file->annotation = tu_is_file(own) ? own : beside;
    }
    return true;
}

static bool adopt_map(tu_dataset *dataset, tu_label_map *map, const char *path,
                      const tu_classes *classes)
{
    *map = (tu_label_map){path, classes,
                          classes ? tu_alloc(classes->list.count, sizeof(int64_t)) : NULL};
    return map->places && tu_classes_merge(dataset->classes, classes, map->places);
}

static bool assign_maps(tu_dataset *dataset, const tu_label_map *common)
{
    tu_label_map *maps = tu_alloc(dataset->samples->count, sizeof *maps);
    const tu_label_map *last = common;
    for (size_t i = 0; maps && i < dataset->samples->count; i++) {
        const char *path = dataset->samples->items[i].annotation;
        if (!path)
            maps[i] = *common;
        else if (last->path && strcmp(path, last->path) == 0)
            maps[i] = *last;
        else if (!adopt_map(dataset, &maps[i], path, tu_classes_load(path)))
            return false;
        last = &maps[i];
    }
    dataset->state = maps;
    return maps;
}

static const tu_classes *gather_classes(tu_dataset *dataset)
{
    tu_classes *classes = tu_classes_new();
    for (size_t i = 0; classes && !dataset->pipe && i < dataset->samples->count; i++) {
        const tu_sample *file = &dataset->samples->items[i];
        if (!file->annotation && !survey_file(dataset, classes, file->path, INT64_MAX))
            return NULL;
    }
    return classes && classes->has_ids ? tu_classes_by_id(classes) : tu_classes_by_name(classes);
}

static bool open_tfrecord(tu_dataset *dataset)
{
    enum { GLANCE = 100 };
    const tu_classes *fixed = dataset->options->classes;
    const char *path = find_label_map(dataset);
    const bool is_told = path || (fixed && (dataset->pipe || fixed->has_ids));
    dataset->classes = tu_classes_new();
    if (!dataset->classes || !tu_dataset_list_shards(dataset, tu_is_tfrecord_name) ||
        !find_own_maps(dataset))
        return false;
    const tu_sample *files = dataset->samples->items;
    if (dataset->samples->count > 0 && (is_told || files->annotation) && !dataset->pipe &&
        !survey_file(dataset, NULL, files->path, GLANCE))
        return false;
    const tu_classes *classes = path      ? tu_classes_load(path)
                                : is_told ? fixed
                                          : gather_classes(dataset);
    tu_label_map common;
    if (!adopt_map(dataset, &common, path, classes) || !assign_maps(dataset, &common))
        return false;
    dataset->classes->is_sorted =
        classes->is_sorted && classes->list.count == dataset->classes->list.count;
    if (dataset->classes->list.count == 0)
        dataset->classes = NULL;
    return true;
}

/* A source id is the dataset's own id if it is a number, and nothing new if it names the file. */
static bool load_id(const tu_loading *loading, const tu_example_features *features)
{
    const char *text = text_of(features, TU_TF_SOURCE_ID);
    const char *key = tu_record_key(loading->record);
    const char *as_key = text ? tu_key_of_picture(text) : NULL;
    int64_t id = 0;
    if (!text || !key || !as_key)
        return !text;
    if (tu_parse_int(text, &id) && (*text != '0' || !text[1]))
        return tu_set_int(loading->record, "id", id);
    return strcmp(as_key, key) == 0 || tu_record_set(loading->record, "id", tu_tensor_string(text));
}

static bool load(tu_loading *loading)
{
    const tu_tensor *frame = tu_record_get(loading->packed, FRAME);
    if (!ends_in_checksum(tu_tensor_bytes(frame)))
        return tu_fail("its checksum is wrong: the file is damaged");
    const tu_example_features *features = tu_example_parse(example_in(frame));
    if (!features)
        return false;
    key_in(features);
    part_in(features);
    tu_tensor *part = tu_record_get(loading->packed, TU_SPLIT);
    return load_id(loading, features) && tu_load_features(loading, frame, features) &&
           (!part || tu_record_set(loading->record, TU_SPLIT, part));
}

const tu_dataset_kind tu_tfrecord_kind = {.matches = matches,
                                          .open = open_tfrecord,
                                          .enter = enter,
                                          .unpack = unpack,
                                          .load = load,
                                          .has_splits = true,
                                          .has_masks = true};
