/* Class names that differ only as two people's typing would. */
#include <ctype.h>
#include <string.h>

#include "core/log.h"
#include "dataset/classes.h"

/* Shorter names are letters or symbols, whose case and accents are the point. */
enum { SHORTEST_WORD = 3, ACCENTED = '?' };

/* These tell UTF-8 of two bytes: U+00C0 to U+027F, and U+0300 to U+037F. */
static bool is_accented_letter(const unsigned char *at)
{
    return at[0] >= 0xC3 && at[0] <= 0xC9 && at[1];
}

static bool is_combining_mark(const unsigned char *at)
{
    return (at[0] == 0xCC || at[0] == 0xCD) && at[1];
}

/* Without case, blanks and stops, and with one sign for any letter that has an accent, whether that
 * is part of it or follows it. Returns the length, which is at most the name's. */
static size_t fold(const char *name, char *folded)
{
    size_t length = 0;
    for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
        const bool is_no_break_space = at[0] == 0xC2 && at[1] == 0xA0;
        if (is_accented_letter(at) || is_combining_mark(at)) {
            length -= length > 0 && is_combining_mark(at);
            folded[length++] = ACCENTED;
            at++;
        } else if (is_no_break_space) {
            at++;
        } else if (!isspace(*at) && *at != '_' && (at[1] || !strchr(".,;", *at))) {
            folded[length++] = (char)tolower(*at);
        }
    }
    return length;
}

bool tu_classes_warn_of_twins(const tu_classes *classes)
{
    TU_SCOPE;
    tu_table *seen = tu_table_new();
    for (size_t i = 0; seen && i < classes->list.count; i++) {
        const char *name = classes->list.items[i].name;
        char *folded = tu_alloc(strlen(name) + 1, 1);
        if (!folded)
            return false;
        const size_t length = fold(name, folded);
        const int64_t *twin = tu_table_find(seen, folded, length);
        if (twin && length >= SHORTEST_WORD) {
            tu_warn("'%s' and '%s' are two classes, though they differ only in case, blanks, "
                    "accents or a stop",
                    classes->list.items[*twin].name, name);
            break;
        }
        if (!tu_table_put(seen, folded, length, (int64_t)i))
            return false;
    }
    return seen;
}
