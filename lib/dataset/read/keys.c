#include "dataset/read/keys.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "dataset/read/parts.h"

/* Among plain files, a folder such as train is a class unless it was found to be a part. */
static bool stands_for_part(const tu_ticket *ticket, const char *folder, const char *part,
                            bool is_first)
{
    if (!part)
        return is_first && ticket->dataset->kind != &tu_files_kind && tu_is_surely_part(folder);
    return strcmp(folder, part) == 0 || strcmp(tu_part_of_folder(folder), part) == 0 ||
           (is_first && ticket->dataset->kind == &tu_yolo_kind && tu_part_in_name(folder));
}

bool tu_ticket_key_pieces(const tu_ticket *ticket, const char *prefix, tu_key_pieces *pieces)
{
    const char *key = tu_ticket_key(ticket);
    const char *part = tu_ticket_part(ticket);
    const bool may_have_folder = !ticket->dataset->options->split;
    *pieces = (tu_key_pieces){part ? part : "", "", key};
    for (const char *at = key, *end; may_have_folder && (end = strchr(at, '/')); at = end + 1) {
        const char *folder = tu_copy_string(at, (size_t)(end - at));
        if (!folder)
            return false;
        if (stands_for_part(ticket, folder, part, at == key)) {
            *pieces = (tu_key_pieces){part ? part : folder, folder,
                                      tu_sprintf("%.*s%s", (int)(at - key), key, end + 1)};
            break;
        }
    }
    if (prefix && pieces->name)
        pieces->name = tu_sprintf("%s/%s", prefix, pieces->name);
    return pieces->name;
}

const char *tu_old_place(const tu_key_pieces *pieces)
{
    return *pieces->folder && strcmp(tu_part_of_folder(pieces->folder), pieces->part) != 0
               ? pieces->folder
               : pieces->part;
}

/* The last `depth` names in a path, joined by hyphens, without a file's extension. */
static const char *name_of_source(const char *source, size_t depth, bool *is_whole)
{
    char real[PATH_MAX];
    const bool has_dots = *source == '.' || strstr(source, "/.");
    const char *path = has_dots && realpath(source, real) ? real : source;
    tu_words names;
    if (strcmp(source, "-") == 0 || !tu_split(path, '/', &names))
        return strcmp(source, "-") == 0 ? "stdin" : NULL;
    const char *name = "";
    while (name && depth > 0 && names.count > 0) {
        const char *next = names.items[--names.count];
        next += strspn(next, ".");
        if (!*next)
            continue;
        depth--;
        name = *name                  ? tu_sprintf("%s-%s", next, name)
               : tu_is_folder(source) ? next
                                      : tu_path_stem(next);
    }
    *is_whole &= names.count == 0;
    return !name || *name ? name : "root";
}

const char **tu_name_sources(const tu_words *sources)
{
    const char **names = tu_alloc(sources->count, sizeof *names);
    for (size_t depth = 1; names; depth++) {
        tu_classes *different = tu_classes_new();
        bool are_whole = true;
        for (size_t i = 0; i < sources->count; i++) {
            names[i] = different ? name_of_source(sources->items[i], depth, &are_whole) : NULL;
            if (!names[i] || tu_classes_intern(different, names[i]) < 0)
                return NULL;
        }
        if (!different || different->list.count == sources->count)
            return different ? names : NULL;
        if (are_whole)
            return tu_fail_usage_null("--prefix-keys needs sources whose paths differ in more than "
                                      "their extensions");
    }
    return NULL;
}
