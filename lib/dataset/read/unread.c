#include "dataset/read/unread.h"

#include <string.h>
#include <sys/stat.h>

#include "core/element.h"
#include "dataset/read/collection.h"
#include "io/text_file.h"
#include "io/unicode.h"

#define NOTES "readme|licen|copying|notice|changelog|requirements"
#define SETTINGS "config|settings|package|dataset_info|dataset-metadata"
#define TELLING_WORDS                                                                              \
    "annot|label|class|categor|truth|box|polygon|points|objects|region|.jp|.png|.tif|.bmp|.webp"

enum { TEXTS_PER_FOLDER = 16, LINES_PER_TEXT = 3, SAMPLES_TRIED = 1000 };

static bool mentions(const char *text, const char *words)
{
    tu_words list = {0};
    if (!tu_split(words, '|', &list))
        return false;
    for (size_t i = 0; i < list.count; i++) {
        if (strcasestr(text, list.items[i]))
            return true;
    }
    return false;
}

/* A shape's numbers with a class, or a picture's name with more. A caption has mostly words. */
static bool is_label_line(char *line)
{
    int numbers = 0;
    int words = 0;
    bool starts_with_picture = false;
    for (const char *word = NULL; (word = strsep(&line, " \t,;"));) {
        double number = 0;
        if (!*word)
            continue;
        starts_with_picture |=
            numbers + words == 0 && tu_has_extension(word, TU_PICTURE_EXTENSIONS);
        *(tu_parse_real(word, &number) ? &numbers : &words) += 1;
    }
    return (numbers >= 4 && words <= 2) || (starts_with_picture && numbers + words > 1);
}

static bool has_label_lines(const char *path, int *looks)
{
    char *text = *looks < TEXTS_PER_FOLDER ? tu_read_head(path) : NULL;
    *looks += text && *text;
    char *line = NULL;
    for (int i = 0; i < LINES_PER_TEXT && (line = tu_next_line(&text)); i++) {
        if (is_label_line(line))
            return true;
    }
    return false;
}

/* What is left of an annotation whose writing failed has no word to tell it by. */
static bool is_empty_or_broken(const char *path, const char *head)
{
    if (!head[strspn(head, " \t\n")])
        return true;
    struct stat status;
    if (!tu_has_extension(path, "json") || stat(path, &status) != 0 ||
        status.st_size > TU_HEAD_SIZE)
        return false;
    const tu_tree *tree = tu_tree_from_json(tu_string_bytes(head));
    return !tree || tree->count == 0;
}

/* JSON and XML also serve for settings, which speak neither of samples nor of labels. */
static bool is_about_samples(const tu_samples *samples, const tu_sample *file)
{
    const char *name = tu_base_name(file->key);
    if (tu_samples_find(samples, file->key) || tu_has_extension(name, TU_PICTURE_EXTENSIONS))
        return true;
    if (mentions(name, SETTINGS))
        return false;
    const char *text = tu_read_head(file->path);
    if (!text || mentions(text, TELLING_WORDS) || mentions(name, "annot|label|truth") ||
        is_empty_or_broken(file->path, text))
        return true;
    for (size_t i = 0; i < samples->count; i += samples->count / 16 + 1) {
        const char *quoted = tu_sprintf("\"%s\"", tu_base_name(samples->items[i].key));
        if (quoted && strstr(text, quoted))
            return true;
    }
    return false;
}

bool tu_may_annotate(const tu_samples *samples, const tu_sample *file, int *looks)
{
    TU_SCOPE;
    const char *path = file->path;
    if (tu_has_extension(path, "txt|json|xml") && mentions(tu_base_name(path), NOTES) &&
        !tu_samples_find(samples, file->key))
        return false;
    if (tu_has_extension(path, "txt"))
        return has_label_lines(path, looks);
    return !tu_has_extension(path, "json|xml") || is_about_samples(samples, file);
}

/* Whether a sample has a picture other than the source itself, and if need be a box. */
static bool is_annotated(const tu_record *record, const char *source, bool needs_box)
{
    const tu_tensor *path = tu_record_get(record, "path");
    const tu_tensor *boxes = tu_record_get(record, "boxes");
    const char *picture = path && path->count == 1 ? tu_string_at(path, 0) : NULL;
    return picture && strcmp(picture, source) != 0 && (!needs_box || (boxes && boxes->count > 0));
}

/* A way is tried before it is advised. `kind` is NULL to go by what the source holds. */
static bool can_read(const char *source, const char *kind, bool needs_box)
{
    TU_SCOPE;
    const tu_read_options options = {.kind = kind ? tu_choice_index(TU_DATASET_KINDS, kind) : -1,
                                     .no_images = true};
    tu_collection *all = tu_collection_open(&(tu_words){&source, 1}, &options, false);
    for (int i = 0; all && i < SAMPLES_TRIED; i++) {
        TU_SCOPE;
        tu_ticket ticket;
        if (!tu_collection_next(all, NULL, &ticket) || !ticket.dataset)
            break;
        tu_record *record = tu_ticket_stub(&ticket);
        if (record && tu_collection_load(all, record, false) &&
            is_annotated(record, source, needs_box))
            return true;
    }
    return false;
}

/* The kind whose folders have files like this one; else NULL. */
static const char *kind_with(const char *path)
{
    char *text = tu_read_head(path);
    if (tu_has_extension(path, "xml"))
        return text && strstr(text, "<annotation") ? "voc" : NULL;
    const bool has_only_numbers = text && !text[strspn(text, "0123456789.eE+- \t\n")];
    return tu_has_extension(path, has_only_numbers ? "names|txt" : "names") ? "yolo" : NULL;
}

static const char *way_to_read(const tu_dataset *dataset, const tu_sample *file)
{
    if (tu_is_file(file->path) && can_read(file->path, NULL, false))
        return "make it the SOURCE";
    const char *kind = kind_with(file->path);
    const bool has_boxes = !tu_has_extension(file->path, "names");
    if (kind && can_read(dataset->source, kind, has_boxes))
        return tu_sprintf("--from %s reads them", kind);
    for (const char *end = file->key; kind && (end = strchr(end, '/')); end++) {
        const char *folder =
            tu_join_path(dataset->source, tu_copy_string(file->key, (size_t)(end - file->key)));
        if (folder && can_read(folder, kind, has_boxes))
            return tu_sprintf("make %s the SOURCE, with --from %s", folder, kind);
    }
    return "it is damaged, or in a format or layout that is not read (COCO, YOLO, Pascal VOC, "
           "tables and JSON lines that name pictures, Label Studio's full JSON and CVAT's XML are)";
}

static bool is_in_same_folder(const char *key, const char *other)
{
    const size_t length = (size_t)(tu_base_name(key) - key);
    return length == (size_t)(tu_base_name(other) - other) && strncmp(key, other, length) == 0;
}

bool tu_refuse_unread(const tu_dataset *dataset, const tu_samples *others)
{
    int looks = 0;
    for (size_t i = 0; i < others->count; i++) {
        const tu_sample *file = &others->items[i];
        if (i > 0 && !is_in_same_folder(file->key, file[-1].key))
            looks = 0;
        if (!tu_may_annotate(dataset->samples, file, &looks))
            continue;
        const char *way = way_to_read(dataset, file);
        return way && tu_fail("%s may have annotations, which would not be read: %s; --from files "
                              "reads the plain files without them",
                              file->path, way);
    }
    return true;
}
