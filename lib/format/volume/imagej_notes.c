/* What ImageJ keeps beside the pixels. One tag has the entries end to end, after a list of their
 * kinds, each with a count. Another has the size of that list, and then of each entry. */
#include "format/volume/imagej.h"

enum { WORD = 4, KIND_SIZE = 2 * WORD, MOST_KINDS = 16 };

#define MAGIC "IJIJ"

typedef struct {
    tu_bytes data;
    tu_bytes sizes;
    bool is_big_endian;
} tags;

typedef struct {
    char name[WORD + 1];
    uint32_t count;
} kind;

static uint32_t word_at(const tags *old, tu_bytes bytes, size_t number)
{
    uint32_t word = 0;
    if (number < bytes.size / WORD)
        memcpy(&word, bytes.data + number * WORD, WORD);
    return old->is_big_endian ? __builtin_bswap32(word) : word;
}

/* A name is a number, whose highest byte is its first letter. */
static uint32_t code_of(const char *name)
{
    uint32_t code = 0;
    memcpy(&code, name, WORD);
    return __builtin_bswap32(code);
}

static tags tags_of(const tu_tiff_pages *pages)
{
    tu_tiff_source *source = pages->file->source;
    return (tags){tu_tiff_tag_bytes(source, TU_TIFF_NOTES_TAG),
                  tu_tiff_tag_bytes(source, TU_TIFF_NOTE_SIZES_TAG), *source->bytes.data == 'M'};
}

static size_t list_kinds(const tags *old, kind kinds[MOST_KINDS])
{
    const size_t size = word_at(old, old->sizes, 0);
    if (word_at(old, old->data, 0) != code_of(MAGIC) || size > old->data.size)
        return 0;
    size_t count = 0;
    for (; count < MOST_KINDS && WORD + (count + 1) * KIND_SIZE <= size; count++) {
        const uint32_t letters = __builtin_bswap32(word_at(old, old->data, 1 + 2 * count));
        kinds[count] = (kind){.count = word_at(old, old->data, 2 + 2 * count)};
        memcpy(kinds[count].name, &letters, WORD);
    }
    return count;
}

bool tu_imagej_has_notes(const tu_tiff_pages *pages, const char *names)
{
    const tags old = tags_of(pages);
    kind kinds[MOST_KINDS];
    for (size_t i = list_kinds(&old, kinds); i > 0; i--) {
        if (tu_choice_index(names, kinds[i - 1].name) >= 0)
            return true;
    }
    return false;
}

/* Text is UTF-16 in the file's byte order, and we write little-endian. */
static void add_entry(const tags *old, const kind *of, tu_bytes entry, const tu_tiff_notes *to)
{
    const bool swaps = old->is_big_endian && strcmp(of->name, "luts") != 0 && entry.size % 2 == 0;
    tu_add_number(to->sizes, entry.size, WORD);
    for (size_t i = 0; i < entry.size; i++)
        tu_text_add(to->data, entry.data + (i ^ swaps), 1);
}

/* False if the sizes are not true of the data. */
static bool copy_kinds(const tags *old, const char *names, const tu_tiff_notes *to)
{
    kind kinds[MOST_KINDS];
    const size_t count = list_kinds(old, kinds);
    tu_add_number(to->data, code_of(MAGIC), WORD);
    for (size_t i = 0; i < count; i++) {
        if (tu_choice_index(names, kinds[i].name) >= 0) {
            tu_add_number(to->data, code_of(kinds[i].name), WORD);
            tu_add_number(to->data, kinds[i].count, WORD);
        }
    }
    tu_add_number(to->sizes, to->data->length, WORD);
    size_t at = word_at(old, old->sizes, 0);
    for (size_t i = 0, number = 1; i < count; i++) {
        for (uint32_t left = kinds[i].count; left > 0; left--, number++) {
            const size_t size = word_at(old, old->sizes, number);
            if (number >= old->sizes.size / WORD || size > old->data.size - at)
                return false;
            if (tu_choice_index(names, kinds[i].name) >= 0)
                add_entry(old, &kinds[i], (tu_bytes){old->data.data + at, size}, to);
            at += size;
        }
    }
    return true;
}

static int64_t count_channels(const tu_shape *shape, const tu_space *space)
{
    const int axis = tu_space_axis(space, 'c');
    return axis < 0 ? 1 : shape->dim[axis];
}

static bool has_same_pages(const tu_tiff_series *old, const tu_shape *shape, const tu_space *space)
{
    bool is_same = old->shape.rank == shape->rank && strcmp(old->space.layout, space->layout) == 0;
    for (int axis = 0; is_same && axis < shape->rank; axis++)
        is_same = old->shape.dim[axis] == shape->dim[axis] || space->layout[axis] == 'h' ||
                  space->layout[axis] == 'w';
    return is_same;
}

bool tu_imagej_keep_notes(const tu_tiff_pages *pages, const tu_tiff_series *series,
                          const tu_shape *shape, const tu_space *space, const tu_tiff_notes *to)
{
    const bool has_same_channels =
        count_channels(&series->shape, &series->space) == count_channels(shape, space);
    const char *names = has_same_pages(series, shape, space) ? TU_IMAGEJ_TEXTS "|luts|labl"
                        : has_same_channels                  ? TU_IMAGEJ_TEXTS "|luts"
                                                             : TU_IMAGEJ_TEXTS;
    const tags old = tags_of(pages);
    if (!tu_imagej_has_notes(pages, names))
        return true;
    if (!copy_kinds(&old, names, to))
        to->data->length = to->sizes->length = 0;
    return tu_text_string(to->data) && tu_text_string(to->sizes);
}
