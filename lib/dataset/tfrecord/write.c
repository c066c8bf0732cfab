/* TFRecord, with the features of TensorFlow's object detection, and a label map. */
#include <inttypes.h>

#include "core/element.h"
#include "dataset/tfrecord/tfrecord.h"
#include "dataset/write/placing.h"
#include "dataset/write/shards.h"
#include "format/npy/npy.h"
#include "io/atomic_file.h"
#include "io/text_file.h"
#include "io/unicode.h"
#include "op/cast.h"

#define OWN_FIELDS "key|id|size|mask|classes|class_ids"
#define BOX_FIELDS "boxes|labels|masks|keypoints"

typedef struct {
    const tu_shards *usual; /* The series that the call itself names. */
    const char *map_path;   /* NULL if there is nowhere to put it. */
    int64_t id_shift;       /* Id 0 is the background's; -1 until the first record has classes. */
} tfrecord_writer;

/* Whether there is a label map that files other than ours go by, whose ids must keep their
 * meaning. */
static bool find_sharers(const tu_writer *writer, bool *is_shared)
{
    TU_SCOPE;
    const tfrecord_writer *self = writer->state;
    const tu_write_options *options = writer->options;
    *is_shared = tu_is_file(self->map_path) && !(options->replaces && writer->is_folder);
    if (!*is_shared || options->split || options->adds || writer->portion == TU_REST_OF_DATASET)
        return true;
    const char *folder = tu_folder_of(self->map_path);
    const tu_entries *entries = folder ? tu_list_folder(folder) : NULL;
    *is_shared = false;
    for (size_t i = 0; entries && !*is_shared && i < entries->count; i++) {
        const char *name = entries->items[i].name;
        if (!tu_is_tfrecord_name(name) || tu_shards_replace(self->usual, name))
            continue;
        const char *own = tu_join_path(folder, tu_label_map_of(name));
        if (!own)
            return false;
        *is_shared = tu_is_file(own) ? tu_is_same_file(own, self->map_path) : writer->is_folder;
    }
    return entries;
}

static bool open_tfrecord(tu_writer *writer)
{
    const char *split = writer->options->split;
    tfrecord_writer *self = tu_shards_check(writer) ? tu_alloc(1, sizeof *self) : NULL;
    const tu_shards *usual = self ? tu_shards_new(writer, split ? split : "") : NULL;
    const char *first = usual ? tu_shard_path(usual, 0) : NULL;
    if (!first)
        return false;
    *self = (tfrecord_writer){usual, NULL, -1};
    writer->state = self;
    if (writer->transaction)
        self->map_path = writer->is_folder ? tu_join_path(writer->options->path, TU_LABEL_MAP)
                                           : tu_label_map_of(first);
    return self->map_path || !writer->transaction;
}

static bool start_tfrecord(tu_writer *writer)
{
    tfrecord_writer *self = writer->state;
    bool is_shared = false;
    if (!find_sharers(writer, &is_shared))
        return false;
    if (!is_shared)
        return true;
    const tu_classes *old = tu_classes_load(self->map_path);
    self->id_shift = 0;
    return old && tu_classes_merge(writer->classes, old, NULL);
}

static void *new_part(const tu_writer *writer, const char *name)
{
    return tu_shards_new(writer, name);
}

static tu_tensor *as_tensor(const tu_text *text)
{
    const char *bytes = tu_text_string(text);
    return bytes ? tu_tensor_from(TU_U8, TU_SHAPE((int64_t)text->length), bytes) : NULL;
}

/* Gives the feature with a PNG file for each mask. */
static bool prepare(const tu_record *record, tu_tensor **encoded)
{
    const tu_tensor *masks = tu_record_get(record, "masks");
    if (!masks || !tu_record_get(record, "boxes"))
        return true;
    const int64_t count = masks->shape.dim[0];
    tu_bytes *files = tu_alloc((size_t)count, sizeof *files);
    tu_text *feature = tu_text_new();
    for (int64_t i = 0; files && i < count; i++) {
        const tu_tensor *mask = tu_convert(tu_convert(tu_tensor_row(masks, i), TU_BOOL), TU_U8);
        if (!tu_image_encode(mask, TU_IMAGE_PNG, 0, &files[i]))
            return false;
    }
    if (!files || !feature)
        return false;
    tu_example_add_strings(feature, TU_TF_OBJECT_MASKS, files, (size_t)count);
    *encoded = as_tensor(feature);
    return *encoded;
}

static void add_string(tu_text *features, const char *name, tu_bytes value)
{
    tu_example_add_strings(features, name, &value, 1);
}

static bool add_picture(tu_text *features, const tu_item *item)
{
    const tu_tensor *id = tu_record_get(item->record, "id");
    const char *source = id && id->count == 1 ? tu_string_at(id, 0) : item->key;
    const char *name =
        item->extension ? tu_sprintf("%s.%s", item->key, item->extension) : item->key;
    const char *read_back = name ? tu_key_of_picture(name) : NULL;
    if (!source || !read_back)
        return false;
    if (!item->extension || strcmp(read_back, item->key) != 0)
        add_string(features, "key", tu_string_bytes(item->key));
    if (id || item->extension)
        add_string(features, TU_TF_SOURCE_ID, tu_string_bytes(source));
    if (item->extension) {
        const bool is_jpeg = strcmp(item->extension, "jpg") == 0;
        add_string(features, TU_TF_FILE_NAME, tu_string_bytes(name));
        add_string(features, TU_TF_FORMAT, tu_string_bytes(is_jpeg ? "jpeg" : item->extension));
    }
    if (item->height > 0) {
        tu_example_add_ints(features, TU_TF_HEIGHT, &item->height, 1);
        tu_example_add_ints(features, TU_TF_WIDTH, &item->width, 1);
    }
    if (item->picture)
        add_string(features, TU_TF_PICTURE, tu_tensor_bytes(item->picture));
    if (item->mask) {
        add_string(features, TU_TF_MASK, tu_tensor_bytes(item->mask));
        add_string(features, TU_TF_MASK_FORMAT, tu_string_bytes("png"));
    }
    return true;
}

static bool add_classes(const tu_writer *writer, tu_text *features, const int64_t *labels,
                        int64_t count, bool of_objects)
{
    tfrecord_writer *self = writer->state;
    if (self->id_shift < 0 && writer->classes->list.count > 0)
        self->id_shift =
            tu_classes_find_id(writer->classes, 0) >= 0 && writer->classes->largest_id < INT32_MAX;
    int64_t *ids = tu_alloc((size_t)count, sizeof *ids);
    tu_bytes *names = tu_alloc((size_t)count, sizeof *names);
    if (!ids || !names)
        return false;
    for (int64_t i = 0; i < count; i++) {
        const tu_class *class = &writer->classes->list.items[labels[i]];
        ids[i] = (int64_t)((uint64_t) class->id + (uint64_t)self->id_shift);
        names[i] = tu_string_bytes(class->name);
    }
    tu_example_add_ints(features, of_objects ? TU_TF_OBJECT_IDS : TU_TF_CLASS_ID, ids,
                        (size_t)count);
    tu_example_add_strings(features, of_objects ? TU_TF_OBJECT_NAMES : TU_TF_CLASS_NAME, names,
                           (size_t)count);
    return true;
}

/* One column of a table of f32, over `size`. */
static bool add_column(tu_text *features, const char *name, const tu_tensor *table, int column,
                       int64_t size)
{
    const int64_t columns = table->shape.dim[table->shape.rank - 1];
    const int64_t count = table->count / columns;
    float *values = tu_alloc((size_t)count, sizeof *values);
    for (int64_t i = 0; values && i < count; i++)
        values[i] = (float)(((const float *)table->data)[i * columns + column] / (double)size);
    if (values)
        tu_example_add_floats(features, name, values, (size_t)count);
    return values;
}

/* TensorFlow's decoder takes only integers here. */
static bool add_visibility(tu_text *features, const tu_tensor *points)
{
    enum { VISIBLE = 2 };
    const int64_t count = points->count / 3;
    int64_t *flags = tu_alloc((size_t)count, sizeof *flags);
    bool are_whole = true;
    for (int64_t i = 0; flags && i < count; i++) {
        const float value = ((const float *)points->data)[3 * i + 2];
        const bool is_whole = value == 0 || value == 1 || value == VISIBLE;
        flags[i] = is_whole ? (int64_t)value : value > 0 ? VISIBLE : 0;
        are_whole &= is_whole;
    }
    if (flags)
        tu_example_add_ints(features, tu_tf_keypoint_parts[2], flags, (size_t)count);
    return flags && (are_whole || add_column(features, TU_TF_KEYPOINT_SCORES, points, 2, 1));
}

static bool add_shape(tu_text *features, const char *name, const tu_shape *shape)
{
    const char *title = tu_sprintf("%s" TU_TF_SHAPE_SUFFIX, name);
    if (title)
        tu_example_add_ints(features, title, shape->dim, (size_t)shape->rank);
    return title;
}

static bool add_objects(const tu_writer *writer, tu_text *features, const tu_item *item)
{
    const tu_tensor *boxes = tu_record_get(item->record, "boxes");
    const tu_tensor *points = tu_record_get(item->record, "keypoints");
    const int64_t sizes[] = {item->width, item->height};
    if (!boxes)
        return true;
    if (item->height == 0)
        return tu_fail("tfrecord holds boxes as fractions, so it needs an image or a size");
    for (int i = 0; i < 4; i++) {
        if (!add_column(features, tu_tf_edges[i], boxes, i, sizes[i % 2]) ||
            (points && i < 2 &&
             !add_column(features, tu_tf_keypoint_parts[i], points, i, sizes[i])))
            return false;
    }
    if (item->encoded)
        tu_text_add(features, item->encoded->data, tu_tensor_size(item->encoded));
    return (!points || (add_visibility(features, points) &&
                        add_shape(features, "keypoints", &points->shape))) &&
           add_classes(writer, features, item->labels, item->count, true);
}

/* What a list of f32 or i64 would change goes in as a .npy file. */
static bool add_as_npy(tu_text *features, const char *name, tu_tensor *tensor)
{
    TU_SCOPE;
    tu_output *spool = tu_output_spool(NULL);
    const tu_record *bare = spool ? tu_record_bare(tensor) : NULL;
    const tu_tensor *file =
        bare && tu_npy_write_result(spool, bare) ? tu_output_contents(spool) : NULL;
    if (file)
        add_string(features, name, tu_tensor_bytes(file));
    return file;
}

static bool add_tensor(tu_text *features, const char *name, tu_tensor *tensor)
{
    const size_t count = (size_t)tensor->count;
    if (tensor->dtype == TU_F64 || tensor->dtype == TU_U64 || tu_is_complex(tensor->dtype))
        return add_as_npy(features, name, tensor);
    if (tensor->dtype == TU_TEXT) {
        tu_bytes *strings = tu_alloc(count, sizeof *strings);
        for (size_t i = 0; strings && i < count; i++)
            strings[i] = tu_text_at(tensor, (int64_t)i);
        if (strings)
            tu_example_add_strings(features, name, strings, count);
        return strings &&
               (tensor->shape.rank == (count != 1) || add_shape(features, name, &tensor->shape));
    }
    const tu_tensor *values = tu_convert(tensor, tu_is_float(tensor->dtype) ? TU_F32 : TU_I64);
    if (values && values->dtype == TU_F32)
        tu_example_add_floats(features, name, values->data, count);
    else if (values)
        tu_example_add_ints(features, name, values->data, count);
    return values && (tensor->shape.rank == 1 || add_shape(features, name, &tensor->shape));
}

static bool add_field(tu_writer *writer, tu_text *features, const tu_item *item,
                      const tu_field *field)
{
    const char *name = field->name;
    const bool has_boxes = tu_record_get(item->record, "boxes");
    if (tu_is_prepared_field(name) || tu_is_told_by_place(writer, item, name) ||
        tu_choice_index(OWN_FIELDS, name) >= 0 ||
        (has_boxes && tu_choice_index(BOX_FIELDS, name) >= 0))
        return true;
    if (strcmp(name, "label") == 0 && field->tensor->shape.rank == 0 &&
        tu_is_integer(field->tensor->dtype) && tu_record_get(item->record, "classes")) {
        const tu_tensor *own = tu_convert(field->tensor, TU_I64);
        const int64_t label =
            own ? tu_writer_class(writer, item->record, *(int64_t *)own->data) : -1;
        return label >= 0 && add_classes(writer, features, &label, 1, false);
    }
    for (const tu_tf_column *column = tu_tf_columns; has_boxes && column->field; column++) {
        if (strcmp(column->field, name) == 0 && field->tensor->shape.rank == 1) {
            tu_tensor *values = tu_convert(field->tensor, column->dtype);
            return values && add_tensor(features, column->feature, values);
        }
    }
    return add_tensor(features, name, field->tensor);
}

static bool put(tu_writer *writer, const tu_item *item)
{
    tu_shards *shards = tu_state_of_part(writer, item->part, new_part);
    tu_text *features = tu_text_new();
    if (!shards || !features || !add_picture(features, item) ||
        !add_objects(writer, features, item))
        return false;
    for (size_t i = 0; i < item->record->fields.count; i++) {
        const tu_field *field = &item->record->fields.items[i];
        if (!add_field(writer, features, item, field))
            return tu_fail_in("field %s", field->name);
    }
    const tu_text *frame = tu_example_frame(features);
    if (!frame || (!shards->output && !tu_shards_begin(shards)) ||
        !tu_output_text(shards->output, frame))
        return false;
    shards->samples++;
    return !tu_shard_is_full(shards) || tu_shards_end(shards);
}

static void add_item(tu_text *map, int64_t id, const char *name)
{
    tu_text_printf(map, "item {\n  id: %" PRId64 "\n  name: \"", id);
    for (const unsigned char *at = (const unsigned char *)name; *at; at++)
        tu_text_printf(map, *at < ' ' ? "\\%03o" : strchr("\"\\", *at) ? "\\%c" : "%c", *at);
    tu_text_printf(map, "\"\n}\n");
}

/* A map that is shared is only added to. Another job may have written it since it was first read,
 * and the ids in our examples cannot be changed now. */
static const tu_text *make_label_map(const tu_writer *writer)
{
    const tfrecord_writer *self = writer->state;
    bool is_shared = false;
    if (!find_sharers(writer, &is_shared))
        return NULL;
    const tu_classes *old = is_shared ? tu_classes_load(self->map_path) : tu_classes_new();
    const char *start = old && is_shared ? tu_read_text(self->map_path) : "";
    tu_text *map = old && start ? tu_text_new() : NULL;
    if (!map)
        return NULL;
    tu_text_printf(map, "%s%s", start, *start && start[strlen(start) - 1] != '\n' ? "\n" : "");
    for (size_t i = 0; i < writer->classes->list.count; i++) {
        const tu_class *class = &writer->classes->list.items[i];
        const int64_t id = (int64_t)((uint64_t) class->id + (self->id_shift > 0));
        const int64_t index = tu_classes_find_id(old, id);
        const bool is_namesake = tu_classes_find(writer->classes, class->name) != (int64_t)i;
        if (index < 0 && (is_namesake || tu_classes_find(old, class->name) < 0))
            add_item(map, id, class->name);
        else if (index < 0 || strcmp(old->list.items[index].name, class->name) != 0)
            return tu_fail_null("another job has written %s, where '%s' is not id %" PRId64
                                "; run this one again, or give all the same tread --classes",
                                self->map_path, class->name, id);
    }
    return map;
}

static const tu_shards *end_part(tu_writer *writer, int64_t part)
{
    tu_shards *shards = tu_state_of_part(writer, part, new_part);
    const bool ok = shards && (!tu_shards_are_empty(shards) || tu_shards_begin(shards)) &&
                    (!shards->output || tu_shards_end(shards));
    return ok ? shards : NULL;
}

static bool finish(tu_writer *writer)
{
    const tfrecord_writer *self = writer->state;
    return tu_shards_finish(writer, end_part) &&
           (!self->map_path || writer->classes->list.count == 0 ||
            tu_write_text(writer, self->map_path, make_label_map(writer)));
}

const tu_writer_kind tu_tfrecord_writer = {.name = "tfrecord",
                                           .takes_twins = true,
                                           .extensions = TU_TFRECORD_EXTENSIONS,
                                           .open = open_tfrecord,
                                           .survey = tu_shards_survey,
                                           .start = start_tfrecord,
                                           .prepare = prepare,
                                           .put = put,
                                           .finish = finish};
