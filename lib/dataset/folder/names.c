#include "dataset/folder/names.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "dataset/read/parts.h"
#include "io/text_file.h"

static tu_folder_mark mark_in(const char *path)
{
    char *text = tu_is_file(path) ? tu_read_text(path) : NULL;
    const int index =
        text ? tu_choice_index(TU_MARK_OF_CLASSES "|" TU_MARK_OF_PARTS, tu_trim(text)) : -1;
    return (tu_folder_mark)(index + 1);
}

tu_folder_mark tu_mark_of_folder(const char *folder)
{
    TU_SCOPE;
    const tu_folder_mark own = mark_in(tu_join_path(folder, TU_FOLDER_MARKER));
    if (own != TU_UNMARKED)
        return own;
    return mark_in(tu_join_path(folder, "../" TU_FOLDER_MARKER)) == TU_MARKED_PARTS
               ? TU_MARKED_CLASSES
               : TU_UNMARKED;
}

static bool is_escape(const char *at)
{
    return *at == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2]);
}

const char *tu_folder_of_class(const char *name)
{
    tu_text *folder = name ? tu_text_new() : NULL;
    for (const char *at = name; folder && *at; at++) {
        const bool hides = at == name && (*at == '.' || strcmp(name, "__MACOSX") == 0);
        if (hides || *at == '/' || *at == '\\' || iscntrl((unsigned char)*at) || is_escape(at))
            tu_text_printf(folder, "%%%02X", (unsigned char)*at);
        else
            tu_text_add(folder, at, 1);
    }
    return folder ? tu_text_string(folder) : NULL;
}

const char *tu_class_of_folder(const char *name)
{
    tu_text *class = name ? tu_text_new() : NULL;
    for (const char *at = name; class && *at; at++) {
        const char code = is_escape(at) ? (char)strtol((char[]){at[1], at[2], 0}, NULL, 16) : '\0';
        tu_text_add(class, code ? &code : at, 1);
        at += code ? 2 : 0;
    }
    return class ? tu_text_string(class) : NULL;
}

bool tu_is_plain_class_folder(const char *name)
{
    return !strchr(name, '%') && !tu_part_in_name(name) && !tu_is_surely_part(name) &&
           !tu_is_any_of(name, TU_MEANINGLESS_FOLDERS "|labels|annotations|ImageSets|VOCdevkit");
}
