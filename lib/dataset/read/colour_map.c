#include "dataset/read/colour_map.h"

#include <string.h>

#include "core/array.h"
#include "core/element.h"
#include "core/text.h"
#include "io/paths.h"
#include "io/text_file.h"

enum { RGB = 3, SHARED_COLOUR = -1, MOST_CLASSES = UINT16_MAX + 1 };

/* Cuts off what follows the last such character, and gives that; NULL if there is none. */
static char *cut_last(char *text, char separator)
{
    char *at = strrchr(text, separator);
    if (at)
        *at++ = '\0';
    return at;
}

static bool parse_colour(char *text, uint8_t colour[RGB])
{
    for (int c = RGB - 1; c >= 0; c--) {
        char *number = c > 0 ? cut_last(text, ',') : text;
        int64_t value = 0;
        if (!number || !tu_parse_int(tu_trim(number), &value) || value < 0 || value > UINT8_MAX)
            return false;
        colour[c] = (uint8_t)value;
    }
    return true;
}

/* Leaves the name in the line. That may have colons, and the last fields may be missing. */
static bool take_colour(char *line, uint8_t colour[RGB])
{
    for (char *field; (field = cut_last(line, ':'));) {
        if (parse_colour(field, colour))
            return true;
    }
    return false;
}

/* Whether three numbers follow each other, with any marks between them. */
static bool has_three_numbers(const char *line)
{
    static const char marks[] = " \t,;:\"'()[]|";
    int run = 0;
    while (run < RGB && *(line += strspn(line, marks))) {
        const size_t length = strcspn(line, marks);
        run = strspn(line, "0123456789") == length ? run + 1 : 0;
        line += length;
    }
    return run == RGB;
}

bool tu_colour_map_parse(char *text, const char *path, tu_colour_map *map)
{
    *map = (tu_colour_map){path, NULL, tu_dict_new()};
    TU_ARRAY(const char *) *names = tu_alloc(1, sizeof *names);
    tu_text *colours = tu_text_new();
    if (!text || !map->by_colour || !colours || !names || !tu_array_scoped(names))
        return false;
    const char *colourless = NULL;
    for (char *line; (line = tu_next_line(&text));) {
        uint8_t colour[RGB];
        if (!*line || *line == '#')
            continue;
        const bool has_numbers = has_three_numbers(line);
        const bool has_colour = take_colour(line, colour);
        /* A spreadsheet may have saved it. */
        if (has_numbers && (!has_colour || *line == '"'))
            return tu_fail("%s: write the line of '%s' as NAME:R,G,B::, without quotes", path,
                           line);
        if (!has_colour) {
            colourless = colourless ? colourless : line;
            continue;
        }
        tu_text_add(colours, colour, RGB);
        const bool is_taken = tu_dict_find(map->by_colour, colour, RGB);
        if (!tu_dict_put(map->by_colour, colour, RGB,
                         is_taken ? SHARED_COLOUR : (int64_t)names->count) ||
            !tu_array_push(names, tu_trim(line)))
            return false;
    }
    if (names->count == 0)
        return true;
    if (colourless)
        return tu_fail("%s: '%s' has no colour, as in NAME:R,G,B::", path, colourless);
    if (names->count > MOST_CLASSES)
        return tu_fail("%s has %zu classes; the limit is %d", path, names->count, MOST_CLASSES);
    map->names = tu_tensor_strings(names->items, (int64_t)names->count);
    map->colours = (const uint8_t *)tu_text_string(colours);
    return map->names && map->colours;
}

bool tu_colour_map_find(const char *folder, tu_colour_map *map)
{
    static const char *const places[] = {"labelmap.txt", "../labelmap.txt"};
    *map = (tu_colour_map){0};
    for (size_t i = 0; i < TU_COUNT(places) && !map->names; i++) {
        const char *path = tu_join_path(folder, places[i]);
        if (!path || (tu_is_file(path) && !tu_colour_map_parse(tu_read_text(path), path, map)))
            return false;
    }
    return true;
}

tu_classes *tu_colour_map_classes(const tu_colour_map *map)
{
    tu_classes *classes = tu_classes_new();
    for (int64_t i = 0; classes && map->names && i < map->names->count; i++) {
        const char *name = tu_string_at(map->names, i);
        if (!name || !tu_classes_add(classes, name, TU_NO_CLASS_ID))
            return NULL;
    }
    return classes;
}

bool tu_colour_map_reorders(const tu_colour_map *map, const tu_tensor *picture,
                            const tu_tensor *indices)
{
    bool is_seen[UINT8_MAX + 1] = {0};
    for (int64_t i = 0; indices->item_size == 1 && i < indices->count; i++) {
        const uint8_t index = ((const uint8_t *)indices->data)[i];
        if (is_seen[index])
            continue;
        is_seen[index] = true;
        const uint8_t *colour = (const uint8_t *)picture->data + i * picture->shape.dim[2];
        const int64_t *number = tu_dict_find(map->by_colour, colour, RGB);
        if (number && *number != index && *number != SHARED_COLOUR)
            return true;
    }
    return false;
}

tu_tensor *tu_colour_map_apply(const tu_colour_map *map, const tu_tensor *picture)
{
    const int64_t *dim = picture->shape.dim;
    if (picture->dtype != TU_U8)
        return tu_fail_null("its colours are %s, but those of %s are u8",
                            tu_dtype_name(picture->dtype), map->path);
    tu_tensor *mask =
        tu_tensor_new(map->names->count > UINT8_MAX + 1 ? TU_U16 : TU_U8, TU_SHAPE(dim[0], dim[1]));
    const uint8_t *pixel = picture->data;
    const int64_t *number = NULL;
    for (int64_t i = 0; mask && i < mask->count; i++, pixel += dim[2]) {
        if (!number || memcmp(pixel, pixel - dim[2], RGB) != 0)
            number = tu_dict_find(map->by_colour, pixel, RGB);
        if (!number || *number == SHARED_COLOUR)
            return tu_fail_null("the colour %d,%d,%d at %s is %s %s", pixel[0], pixel[1], pixel[2],
                                tu_index_format(&mask->shape, i).text,
                                number ? "that of several classes in" : "not in", map->path);
        memcpy((char *)mask->data + (size_t)i * mask->item_size, number, mask->item_size);
    }
    return mask;
}
