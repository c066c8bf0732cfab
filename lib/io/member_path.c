#include "io/member_path.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/intern.h"
#include "core/text.h"

const char *tu_split_member(const char *name, const char **member)
{
    TU_SCOPE;
    *member = NULL;
    if (!strchr(name, ':') || access(name, F_OK) == 0)
        return name;
    /* The longest file wins: beside a, the member w of a:b is a:b:w. */
    for (size_t length = strlen(name) - 1; length-- > 0;) {
        if (name[length] != ':')
            continue;
        const char *file = tu_sprintf("%.*s", (int)length, name);
        if (!file || access(file, F_OK) == 0) {
            *member = name + length + 1;
            return tu_intern(file);
        }
    }
    return name;
}

const char *tu_file_of(const char *name)
{
    const char *member = NULL;
    const char *file = name ? tu_split_member(name, &member) : NULL;
    return file ? file : name;
}

bool tu_identify_file(const char *name, tu_file_identity *file)
{
    struct stat status;
    if (stat(tu_file_of(name), &status) != 0 ||
        !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
        return false;
    *file = (tu_file_identity){status.st_dev, status.st_ino};
    return true;
}
