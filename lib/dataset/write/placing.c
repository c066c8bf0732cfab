#include "dataset/write/placing.h"

#include <stdlib.h>
#include <string.h>

#include "core/carried.h"
#include "core/element.h"
#include "io/atomic_file.h"
#include "io/input.h"

const char *tu_name_in_part(const char *stem, const char *part)
{
    const char *name = *part ? tu_path_below(part, stem) : NULL;
    return name ? name : stem;
}

void *tu_state_of_part(tu_writer *writer, int64_t part,
                       void *(*make)(const tu_writer *writer, const char *name))
{
    while ((int64_t)writer->part_states.count <= part) {
        void *state = make(writer, tu_part_name(writer, (int64_t)writer->part_states.count));
        if (!state || !tu_array_push(&writer->part_states, tu_retain(state)))
            return NULL;
    }
    return writer->part_states.items[part];
}

static const tu_tensor *split_field(const tu_record *record)
{
    const tu_tensor *field = tu_record_get(record, TU_SPLIT);
    return field && field->dtype == TU_TEXT && field->shape.rank == 0 ? field : NULL;
}

/* A reader gives no field for parts that are not train, val or test. */
bool tu_is_told_by_place(const tu_writer *writer, const tu_item *item, const char *field)
{
    return strcmp(field, TU_SPLIT) == 0 && split_field(item->record) &&
           tu_role_of_part(tu_part_name(writer, item->part)) != TU_NO_PART;
}

/* The name that the call or the record gives; "" if neither does. */
static const char *given_part(const tu_writer *writer, const tu_record *record)
{
    const tu_tensor *field = split_field(record);
    if (writer->options->split)
        return writer->options->split;
    if (!writer->is_folder || !field)
        return "";
    const char *name = tu_string_at(field, 0);
    if (name && *name && !tu_is_part_name(name))
        return tu_fail_null("its split, '%s', is no plain name such as train or val", name);
    return name;
}

/* Readers of YOLO find a label file by the last folder named images, so a key must not add one. */
static char *without_images(char *stem)
{
    for (char *at = stem; at;) {
        while (strncmp(at, "images/", 7) == 0)
            memmove(at, at + 7, strlen(at + 7) + 1);
        at = strchr(at, '/');
        at = at ? at + 1 : NULL;
    }
    return stem;
}

static const char *plain_key(const tu_writer *writer, const tu_record *record)
{
    const char *key = tu_record_key(record);
    return key && writer->kind == &tu_yolo_writer ? without_images(tu_sprintf("%s", key)) : key;
}

static const char *stem_in_part(const tu_writer *writer, const tu_record *record, const char *part)
{
    const char *key = part ? plain_key(writer, record) : NULL;
    if (!key || writer->kind->shares_folders)
        return key;
    const char *name = writer->options->split ? key : tu_name_in_part(key, part);
    return tu_join_path(
        part, writer->kind->place_in_part ? writer->kind->place_in_part(record, name) : name);
}

const char *tu_stem_of_record(const tu_writer *writer, const tu_record *record)
{
    return stem_in_part(writer, record, given_part(writer, record));
}

static bool is_of_class(const tu_record *record, const char *name)
{
    const tu_tensor *label = tu_record_get(record, "label");
    const tu_tensor *classes = tu_record_get(record, "classes");
    if (!label || label->count != 1)
        return false;
    const double index = label->dtype == TU_TEXT ? -1 : tu_real_at(label, 0);
    const bool is_index = classes && index >= 0 && index < (double)classes->count;
    const char *own = is_index ? tu_string_at(classes, (int64_t)index) : tu_string_at(label, 0);
    return own && strcmp(own, name) == 0;
}

/* The first record decides whether keys start with parts. In a dataset without any, train and val
 * would be mixed. */
static const char *part_in_key(tu_writer *writer, const tu_record *record)
{
    const char *key = plain_key(writer, record);
    const char *slash = key ? strchr(key, '/') : NULL;
    const char *folder = key ? tu_copy_string(key, slash ? (size_t)(slash - key) : 0) : NULL;
    if (!folder || !writer->is_folder || !tu_is_part_name(folder) || is_of_class(record, folder) ||
        (writer->old.is_flat && !writer->options->replaces))
        return folder ? "" : NULL;
    const tu_part_role role = tu_role_of_part(folder);
    if (writer->parts->list.count == 0)
        return role != TU_NO_PART || tu_classes_find(writer->old.parts, folder) >= 0 ? folder : "";
    if (!tu_writes_part(writer, ""))
        return folder;
    if (role != TU_NO_PART && writer->role != TU_NO_PART && role != writer->role &&
        !tu_is_packed(writer->kind))
        return tu_fail_null("keys start with several parts' names, but the first with none; give "
                            "each record a field split, or put all in one part by --split");
    writer->role = role != TU_NO_PART ? role : writer->role;
    return "";
}

bool tu_divides(const tu_writer *writer)
{
    const size_t count = writer->parts->list.count;
    return !writer->options->split &&
           (count > 1 || (count == 1 && tu_role_of_part(tu_part_name(writer, 0)) != TU_NO_PART));
}

bool tu_may_dissolve_parts(const tu_writer *writer)
{
    const tu_write_options *options = writer->options;
    return writer->reads_itself && writer->portion == TU_WHOLE_DATASET && !options->split &&
           !options->adds && !options->no_images;
}

bool tu_check_layout(const tu_writer *writer, const tu_old_layout *old)
{
    const tu_write_options *options = writer->options;
    if (options->replaces || writer->foreign)
        return true;
    for (size_t i = 0; tu_writes_part(writer, "") && i < old->parts->list.count; i++) {
        const char *name = old->parts->list.items[i].name;
        if (writer->kind == &tu_yolo_writer || writer->kind == &tu_folders_writer ||
            (tu_role_of_part(name) != TU_NO_PART && !writer->kind->shares_folders && !old->is_flat))
            return tu_fail_fatal("%s has the part %s, but the records are in none; --split names "
                                 "theirs, and --replace replaces the whole dataset",
                                 options->path, name);
    }
    if (old->stranger && !options->split && !options->adds)
        return tu_fail_fatal("%s would be read beside the new files; --replace removes it, and "
                             "--add keeps it",
                             old->stranger);
    /* Where a file of its own describes a part, that can stand beside the rest. */
    const bool may_stand_beside = options->split && !tu_has_loose_samples(writer->kind);
    if (!tu_writes_part(writer, "") && old->is_flat && !may_stand_beside &&
        !tu_may_dissolve_parts(writer))
        return tu_fail_fatal("%s is a dataset without parts, so none can be added; --replace "
                             "replaces it",
                             options->path);
    return true;
}

bool tu_check_division(const tu_writer *writer, const char *file)
{
    const tu_write_options *options = writer->options;
    if (!options->split || writer->portion != TU_SHARD_OF_DATASET || options->no_images ||
        options->replaces || !tu_file_set_has(writer->homes, file))
        return true;
    return tu_fail_fatal("%s cannot be divided in place; write the parts to another folder",
                         options->path);
}

static int64_t enter_part(tu_writer *writer, const char *name)
{
    const size_t count = writer->parts->list.count;
    if (tu_writes_part(writer, name))
        return tu_classes_find(writer->parts, name);
    if (count > 0 && (!*name || tu_writes_part(writer, "")))
        tu_error_set(TU_ERROR_DATA,
                     "only some records are in a part such as %s; --split puts all "
                     "in one",
                     *name ? name : tu_part_name(writer, 0));
    else if (count == TU_MOST_PARTS)
        tu_error_set(TU_ERROR_FATAL, "the limit is %d parts; --split puts all records in one",
                     TU_MOST_PARTS);
    else if (tu_classes_intern(writer->parts, name) >= 0 && tu_check_layout(writer, &writer->old))
        return (int64_t)count;
    return -1;
}

static const int64_t *find_stem(const tu_writer *writer, const char *stem)
{
    return tu_dict_find(writer->stems, stem, strlen(stem));
}

bool tu_place_item(tu_writer *writer, tu_item *item)
{
    const char *part = given_part(writer, item->record);
    if (part && !*part)
        part = part_in_key(writer, item->record);
    item->stem = stem_in_part(writer, item->record, part);
    item->part = item->stem ? enter_part(writer, part) : -1;
    if (item->part < 0)
        return false;
    writer->has_shortened_key |= writer->kind == &tu_yolo_writer && strstr(item->key, "images/");
    /* Parts may each count their samples from the start. */
    const int64_t *twin = writer->kind->shares_folders ? find_stem(writer, item->stem) : NULL;
    if (twin && writer->samples.items[*twin].part != item->part)
        item->stem = tu_join_path(part, item->stem);
    if (item->stem && !writer->kind->takes_twins && find_stem(writer, item->stem))
        return tu_fail("an earlier record has the same key%s, and would be overwritten; "
                       "tread --prefix-keys and taugment --copies give each its own",
                       writer->has_shortened_key ? " but for any folder named images" : "");
    return item->stem;
}

const char *tu_sample_path(const tu_writer *writer, const char *folder, const char *stem,
                           const char *extension)
{
    return stem ? tu_join_path(tu_join_path(writer->options->path, folder),
                               tu_sprintf("%s.%s", stem, extension))
                : NULL;
}

const char *tu_old_picture(const tu_writer *writer, const char *stem)
{
    static const char *const extensions[] = {"jpg",  "png", "jpeg", "jpe",  "jfif", "mpo",  "tif",
                                             "tiff", "bmp", "webp", "JPG",  "PNG",  "JPEG", "JPE",
                                             "JFIF", "MPO", "TIF",  "TIFF", "BMP",  "WEBP"};
    const char *folder = writer->picture_folder;
    for (size_t i = 0; folder && !writer->is_new && i < TU_COUNT(extensions); i++) {
        const char *path = tu_sample_path(writer, folder, stem, extensions[i]);
        if (tu_is_file(path))
            return path;
    }
    return NULL;
}

const tu_new_sample *tu_new_sample_for(const tu_writer *writer, const tu_sample *sample)
{
    TU_SCOPE;
    const char *longer = tu_join_path(sample->split ? sample->split : "", sample->key);
    const int64_t *index = find_stem(writer, sample->key);
    index = index || !longer ? index : find_stem(writer, longer);
    return index ? &writer->samples.items[*index] : NULL;
}

bool tu_has_picture(const tu_writer *writer, const tu_new_sample *sample, const char *path)
{
    TU_SCOPE;
    const char *pending = tu_transaction_pending(writer->transaction, sample->picture);
    if (!pending || tu_is_same_file(pending, path))
        return pending;
    const tu_tensor *bytes = tu_read_file(pending);
    return bytes && tu_file_holds(path, tu_tensor_bytes(bytes));
}

bool tu_check_old_masks(const tu_writer *writer, const tu_item *item)
{
    const char *const folders[] = {item->mask ? NULL : writer->kind->mask_folder,
                                   writer->kind->shares_folders ? "SegmentationObject" : NULL};
    for (size_t i = 0; !writer->is_new && item->picture && i < TU_COUNT(folders); i++) {
        const char *mask = tu_sample_path(writer, folders[i], item->stem, "png");
        const char *picture = tu_is_file(mask) ? tu_old_picture(writer, item->stem) : NULL;
        if (!picture || tu_file_holds(picture, tu_tensor_bytes(item->picture)))
            continue;
        if (!writer->options->replaces)
            return tu_fail("%s would stay under a changed picture; %s--replace removes it", mask,
                           i == 0 ? "tread --mask-dir brings it along, and " : "");
        if (!tu_transaction_remove(writer->transaction, mask))
            return false;
    }
    return true;
}

static bool note_sample(tu_writer *writer, const tu_item *item, const char *picture)
{
    const char *key = writer->kind->place_in_part ? item->key : NULL;
    if (!tu_array_push(&writer->samples,
                       (tu_new_sample){item->part, strdup(item->stem),
                                       picture ? strdup(picture) : NULL, key ? strdup(key) : NULL,
                                       item->home,
                                       tu_record_get(item->record, TU_PREPARED_CHANGED)}))
        return false;
    const tu_new_sample *sample = &writer->samples.items[writer->samples.count - 1];
    if (!sample->stem || (picture && !sample->picture) || (key && !sample->key))
        return tu_out_of_memory(strlen(item->stem));
    return tu_dict_put(writer->stems, item->stem, strlen(item->stem),
                       (int64_t)writer->samples.count - 1);
}

bool tu_write_sample(tu_writer *writer, const tu_item *item, const tu_text *annotation)
{
    const tu_writer_kind *kind = writer->kind;
    const char *picture =
        tu_sample_path(writer, writer->picture_folder, item->stem, item->extension);
    if (!picture)
        return false;
    return (!item->picture ||
            tu_transaction_write(writer->transaction, picture, tu_tensor_bytes(item->picture))) &&
           (!item->mask || !kind->mask_folder ||
            tu_transaction_write(writer->transaction,
                                 tu_sample_path(writer, kind->mask_folder, item->stem, "png"),
                                 tu_tensor_bytes(item->mask))) &&
           (!annotation || tu_write_text(writer,
                                         tu_sample_path(writer, kind->annotation_folder, item->stem,
                                                        kind->annotation_extension),
                                         annotation)) &&
           note_sample(writer, item, item->picture ? picture : NULL);
}

bool tu_make_part_folders(const tu_writer *writer, const char *folder)
{
    for (size_t i = 0; i < writer->parts->list.count; i++) {
        const char *part = writer->kind->shares_folders ? "" : tu_part_name(writer, (int64_t)i);
        const char *inside = tu_sample_path(writer, folder, tu_join_path(part, "any"), "");
        if (!tu_transaction_make_parents(writer->transaction, inside))
            return false;
    }
    return true;
}
