#include "dataset/loose_coordinates.h"

#include <stdio.h>
#include <string.h>

#include "core/element.h"

#define DIGITS "0123456789"

const tu_loss tu_lost_coordinates = {
    "coordinates that could not move with their boxes were left out: ", "",
    "remove them first by tfield --drop box_attributes"};

static bool has_several_numbers(const tu_tree *value)
{
    size_t numbers = 0;
    for (size_t i = 0; i < value->span && numbers < 2; i++)
        numbers += value[i].kind == TU_TREE_NUMBER;
    const char *text = value->text;
    const char *after_first = text + strspn(text, "[( ");
    after_first += strspn(after_first, DIGITS ".-");
    return numbers == 2 ||
           (!text[strspn(text, DIGITS ".-,;[]() \t\n")] && strpbrk(after_first, DIGITS));
}

bool tu_may_be_coordinates(const char *name, const tu_tree *value)
{
    static const char *const words[] = {"box",  "point", "kpts",  "landmark",
                                        "poly", "seg",   "coord", "center"};
    if (!has_several_numbers(value))
        return false;
    for (size_t i = 0; i < TU_COUNT(words); i++) {
        if (strcasestr(name, words[i]))
            return true;
    }
    return false;
}

static tu_number_text text_of(const float box[4])
{
    tu_number_text noted;
    snprintf(noted.text, sizeof noted.text, "%.6g %.6g %.6g %.6g", box[0], box[1], box[2], box[3]);
    return noted;
}

void tu_note_box(tu_text *json, const float box[4])
{
    tu_tree_print_name(json, TU_NOTED_BOX);
    tu_text_printf(json, "\"%s\"", text_of(box).text);
}

bool tu_has_moved(const tu_tree *attributes, const float box[4])
{
    const char *noted = tu_tree_text(attributes, TU_NOTED_BOX);
    return noted && strcmp(noted, text_of(box).text) != 0;
}
