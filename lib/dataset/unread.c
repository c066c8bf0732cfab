#include "dataset/unread.h"

#include <string.h>

#include "dataset/text_file.h"

#define NOTES "readme|licen|copying|notice|changelog|requirements"
#define SETTINGS "config|settings|package|dataset_info|dataset-metadata"
#define TELLING_WORDS                                                                              \
    "annot|label|class|categor|truth|box|polygon|points|objects|region|.jp|.png|.tif|.bmp|.webp"

enum { HEAD_SIZE = 64 << 10, TEXTS_PER_FOLDER = 16, LINES_PER_TEXT = 3 };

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

/* NULL if it is no text. */
static char *head_of(const char *path)
{
    tu_input *input = tu_is_file(path) ? tu_input_open(path, NULL) : NULL;
    tu_bytes head;
    if (!input || !tu_input_peek(input, HEAD_SIZE, &head))
        return NULL;
    head.size = (size_t)tu_min((int64_t)head.size, HEAD_SIZE);
    return tu_plain_text(head);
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
    char *text = *looks < TEXTS_PER_FOLDER ? head_of(path) : NULL;
    *looks += text && *text;
    char *line = NULL;
    for (int i = 0; i < LINES_PER_TEXT && (line = tu_next_line(&text)); i++) {
        if (is_label_line(line))
            return true;
    }
    return false;
}

/* JSON and XML also serve for settings, which speak neither of samples nor of labels. */
static bool is_about_samples(const tu_samples *samples, const tu_sample *file)
{
    const char *name = tu_base_name(file->key);
    if (tu_samples_find(samples, file->key) || tu_has_extension(name, TU_PICTURE_EXTENSIONS))
        return true;
    if (mentions(name, SETTINGS))
        return false;
    const char *text = head_of(file->path);
    if (!text || mentions(text, TELLING_WORDS) || mentions(name, "annot|label|truth"))
        return true;
    for (size_t i = 0; i < samples->count; i += samples->count / 16 + 1) {
        const char *quoted = tu_sprintf("\"%s\"", tu_base_name(samples->items[i].key));
        if (quoted && strstr(text, quoted))
            return true;
    }
    return false;
}

/* NULL if the file is harmless. */
static const char *way_to_read(const tu_samples *samples, const tu_sample *file, int *looks)
{
    TU_SCOPE;
    const char *path = file->path;
    if (tu_has_extension(path, "txt|json|xml") && mentions(tu_base_name(path), NOTES) &&
        !tu_samples_find(samples, file->key))
        return NULL;
    if (tu_has_extension(path, "txt"))
        return has_label_lines(path, looks) ? "--from yolo reads YOLO's" : NULL;
    if (tu_has_extension(path, "json|xml") && !is_about_samples(samples, file))
        return NULL;
    if (tu_has_extension(path, "xml"))
        return "--from voc reads Pascal VOC's";
    if (tu_has_extension(path, "names"))
        return "--from yolo reads YOLO's";
    return tu_has_extension(path, "json|jsonl|ndjson|csv|tsv")
               ? "make it the SOURCE"
               : "convert it to a table or JSON lines, and make that the SOURCE";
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
        const char *way = way_to_read(dataset->samples, file, &looks);
        if (way)
            return tu_fail("%s may have annotations, which would not be read: %s; --from files "
                           "reads the plain files without them",
                           file->path, way);
    }
    return true;
}
