#include "dataset/splits.h"

#include <ctype.h>
#include <string.h>

/* A part is added to a name with a hyphen, so the last such word outweighs the first. */
const char *tu_part_in_name(const char *name)
{
    const char *part = NULL;
    for (const char *at = name; *at; at++) {
        const bool starts_word = at == name || !isalpha((unsigned char)at[-1]);
        if (starts_word && (!part || at[-1] == '-') && tu_role_of_part(at) != TU_NO_PART)
            part = at;
    }
    return part;
}

const char *tu_part_of_folder(const char *name)
{
    const char *part = tu_role_of_part(name) == TU_NO_PART ? tu_part_in_name(name) : NULL;
    return part ? part : name;
}

bool tu_fail_no_part(const char *source, const char *split, const tu_classes *parts)
{
    tu_text *names = tu_text_new();
    for (size_t i = 0; names && i < parts->list.count; i++)
        tu_text_printf(names, "%s%s", i ? ", " : "", parts->list.items[i].name);
    const char *list = names ? tu_text_string(names) : NULL;
    return list && tu_fail("%s has no part named '%s'; it has %s", source, split,
                           *list ? list : "no parts");
}

bool tu_note_parts(tu_dataset *dataset)
{
    const char *last = NULL;
    for (size_t i = 0; i < dataset->samples->count; i++) {
        const char *part = dataset->samples->items[i].split;
        if (part && part != last && tu_classes_intern(dataset->parts, part) < 0)
            return false;
        last = part;
    }
    return true;
}

bool tu_choose_part(tu_dataset *dataset)
{
    const char *split = dataset->options->split;
    tu_samples *samples = dataset->samples;
    if (!split || !tu_note_parts(dataset))
        return !split;
    size_t kept = 0;
    for (size_t i = 0; i < samples->count; i++) {
        if (samples->items[i].split && strcmp(samples->items[i].split, split) == 0)
            samples->items[kept++] = samples->items[i];
    }
    samples->count = kept;
    return kept > 0 || tu_fail_no_part(dataset->source, split, dataset->parts);
}
