#include "dataset/dataset.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "core/log.h"
#include "dataset/read/parts.h"
#include "dataset/read/twins.h"
#include "format/reader.h"
#include "io/transaction.h"

enum { HEAD_SIZE = 64 << 10, PIPE_HEAD_SIZE = 512 };

static const tu_dataset_kind *const kinds[] = {
    &tu_coco_kind,      &tu_yolo_kind,  &tu_voc_kind,          &tu_tfrecord_kind, &tu_tar_kind,
    &tu_box_table_kind, &tu_lines_kind, &tu_label_studio_kind, &tu_cvat_kind,     &tu_files_kind,
};

tu_input *tu_dataset_input(const tu_dataset *dataset, const char *path,
                           const tu_before_wait *before_wait)
{
    tu_input *input = dataset->pipe ? dataset->pipe : tu_input_open(path, before_wait);
    return input ? input : tu_fail_in_null("%s", path);
}

/* Gives a position in `kinds`, or -1 on failure. */
static int recognise(const tu_dataset *dataset)
{
    TU_SCOPE;
    const int last = (int)TU_COUNT(kinds) - 1;
    tu_bytes head = {(const unsigned char *)"", 0};
    if (tu_is_read_by_name(dataset->source))
        return last;
    if (!dataset->entries) {
        if (!dataset->pipe && tu_has_extension(dataset->source, TU_PICTURE_EXTENSIONS "|npy|npz"))
            return last;
        tu_input *input = tu_dataset_input(dataset, dataset->source, NULL);
        if (!input)
            return -1;
        if (!tu_input_peek(input, dataset->pipe ? PIPE_HEAD_SIZE : HEAD_SIZE, &head)) {
            tu_error_prefix("%s", dataset->source);
            return -1;
        }
        head.size = (size_t)tu_min((int64_t)head.size, HEAD_SIZE);
    }
    int kind = dataset->mark == TU_UNMARKED ? 0 : last;
    while (kind < last && !kinds[kind]->matches(dataset, head))
        kind++;
    /* The option shows that an annotation was meant, whose reader can say what is wrong with it. */
    const bool is_meant = dataset->options->images || dataset->options->detections;
    if (kind == last && is_meant && tu_has_extension(dataset->source, "json"))
        return tu_choice_index(TU_DATASET_KINDS, "coco");
    if (kind == last && is_meant && tu_has_extension(dataset->source, "csv|tsv"))
        return tu_choice_index(TU_DATASET_KINDS, "csv");
    return kind;
}

/* The source may be a file or a folder inside the dataset that a killed run was writing. */
static bool recover_around(const char *source)
{
    TU_SCOPE;
    const char *folder = tu_is_folder(source) ? source : tu_folder_of(source);
    const char *above = tu_join_path(folder, "..");
    return tu_recover_folder(folder) && tu_recover_folder(above) &&
           tu_recover_folder(tu_join_path(above, ".."));
}

static bool survey(tu_dataset *dataset)
{
    struct stat status = {0};
    if (tu_is_read_by_name(dataset->source))
        return true;
    if (strcmp(dataset->source, "-") != 0 && !recover_around(dataset->source))
        return false;
    if (strcmp(dataset->source, "-") != 0 && stat(dataset->source, &status) != 0)
        return tu_fail("%s: %s", dataset->source, strerror(errno));
    if (S_ISDIR(status.st_mode)) {
        dataset->entries = tu_list_folder(dataset->source);
        dataset->mark = tu_mark_of_folder(dataset->source);
        return dataset->entries;
    }
    if (!S_ISREG(status.st_mode))
        dataset->pipe = tu_dataset_input(dataset, dataset->source, NULL);
    return S_ISREG(status.st_mode) || dataset->pipe;
}

static bool check_options(const tu_dataset *dataset, const char *name)
{
    const tu_read_options *options = dataset->options;
    const tu_dataset_kind *kind = dataset->kind;
    const char *useless = NULL;
    if (options->split && !kind->has_splits)
        useless = "--split";
    else if (options->masks && !kind->has_masks)
        useless = "--masks";
    else if (options->images && !kind->takes_image_folder)
        useless = "--images";
    else if (options->detections && kind != &tu_coco_kind)
        useless = "--detections";
    else if (options->csv && kind != &tu_box_table_kind && kind != &tu_lines_kind &&
             kind != &tu_files_kind)
        useless = "--delimiter, --decimal or --skip-lines";
    return !useless || tu_fail_usage("%s is read as %s, which takes no %s; --from names another "
                                     "kind",
                                     dataset->source, name, useless);
}

static bool choose_kind(tu_dataset *dataset)
{
    TU_SCOPE;
    const int kind = dataset->options->kind >= 0 ? dataset->options->kind : recognise(dataset);
    tu_words names;
    if (kind < 0 || !tu_split(TU_DATASET_KINDS, '|', &names))
        return false;
    dataset->kind = kinds[kind];
    tu_explain("%s is read as %s", dataset->source, names.items[kind]);
    return check_options(dataset, names.items[kind]);
}

/* What twrite makes of an empty shard: it describes itself, and names no class. */
static bool is_empty_shard(const tu_dataset *dataset)
{
    return (!dataset->classes || dataset->classes->list.count == 0) &&
           (dataset->kind != &tu_files_kind || tu_entry_named(dataset->entries, "ImageSets")) &&
           tu_entry_named(dataset->entries, "annotations.json|annotations|data.yaml") &&
           tu_entry_named(dataset->entries, "images|JPEGImages");
}

tu_dataset *tu_dataset_open(const char *source, const tu_read_options *options)
{
    tu_dataset *dataset = tu_alloc(1, sizeof *dataset);
    if (!dataset)
        return NULL;
    *dataset = (tu_dataset){.options = options,
                            .source = source,
                            .samples = tu_samples_new(),
                            .parts = tu_classes_new()};
    if (!dataset->samples || !dataset->parts || !survey(dataset) || !choose_kind(dataset) ||
        !dataset->kind->open(dataset) || !tu_note_parts(dataset)) {
        tu_input_blame_writer(dataset->pipe);
        return NULL;
    }
    if (dataset->samples->count == 0 && !is_empty_shard(dataset))
        return tu_fail_null(
            "%s has no samples%s", source,
            options->kind < 0 ? "; -v says what it is read as, and --from names another kind" : "");
    if (!dataset->kind->unpack && !tu_tell_twins_apart(dataset->samples))
        return NULL;
    return dataset;
}

char *tu_numbered_key(const char *path, int64_t number)
{
    /* What follows a dot may be all that tells two shards apart. */
    const char *name = tu_base_name(path);
    const char *stem = strstr(name, "-of-") ? name : tu_path_stem(name);
    if (stem && strcmp(path, "-") == 0)
        return tu_sprintf("%06" PRId64, number);
    return stem ? tu_sprintf("%s-%06" PRId64, stem, number) : NULL;
}

const char *tu_picture_folder(const tu_dataset *dataset, const char *annotation_file,
                              const char *const *guesses, const char *name)
{
    const char *given = dataset->options->images;
    if (given)
        return tu_is_folder(given) ? given : tu_fail_null("--images: %s is no folder", given);
    const char *beside = dataset->pipe ? "." : tu_folder_of(annotation_file);
    const char *fallback = beside;
    for (; beside && name && *guesses; guesses++) {
        const char *folder = strcmp(*guesses, ".") == 0 ? beside : tu_join_path(beside, *guesses);
        if (!tu_is_folder(folder))
            continue;
        if (tu_is_file(tu_locate_picture(folder, name)))
            return folder;
        fallback = fallback == beside ? folder : fallback;
    }
    return fallback;
}
