#include "io/paths.h"

#include <string.h>
#include <sys/stat.h>

#include "core/text.h"
#include "core/util.h"

char *tu_copy_string(const char *text, size_t length)
{
    char *copy = tu_alloc(length + 1, 1);
    return copy && length ? memcpy(copy, text, length) : copy;
}

char *tu_join_path(const char *folder, const char *name)
{
    if (!folder || !name)
        return NULL;
    if (*name == '/' || !*folder || strcmp(folder, ".") == 0)
        return tu_copy_string(name, strlen(name));
    char *path = tu_alloc(strlen(folder) + strlen(name) + 2, 1);
    if (!path)
        return NULL;
    char *end = stpcpy(path, folder);
    if (end[-1] != '/')
        *end++ = '/';
    stpcpy(end, name);
    return path;
}

const char *tu_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *tu_folder_of(const char *path)
{
    const size_t length = (size_t)(tu_base_name(path) - path);
    return length ? tu_copy_string(path, length - (length > 1)) : tu_copy_string(".", 1);
}

const char *tu_path_below(const char *folder, const char *path)
{
    if (strcmp(folder, ".") == 0)
        return *path == '/' ? NULL : path;
    const size_t length = strlen(folder);
    if (length == 0 || strncmp(folder, path, length) != 0 ||
        (folder[length - 1] != '/' && path[length] != '/'))
        return NULL;
    return path + length + strspn(path + length, "/");
}

bool tu_is_among(const char *word, size_t length, const char *choices)
{
    for (size_t span = 0; *choices; choices += span + (choices[span] == '|')) {
        span = strcspn(choices, "|");
        if (span == length && strncasecmp(choices, word, length) == 0)
            return true;
    }
    return false;
}

bool tu_is_any_of(const char *word, const char *choices)
{
    return tu_is_among(word, strlen(word), choices);
}

/* The dot before one of these extensions, else NULL. */
static const char *find_extension(const char *path, const char *extensions)
{
    const char *name = tu_base_name(path);
    size_t length = strlen(name);
    if (length > 3 && strcasecmp(name + length - 3, ".gz") == 0)
        length -= 3;
    const char *dot = memrchr(name, '.', length);
    if (!dot || dot == name)
        return NULL;
    return tu_is_among(dot + 1, length - (size_t)(dot + 1 - name), extensions) ? dot : NULL;
}

bool tu_has_extension(const char *path, const char *extensions)
{
    return find_extension(path, extensions);
}

char *tu_without_extension(const char *path, const char *extensions)
{
    if (!path)
        return NULL;
    const char *dot = find_extension(path, extensions);
    return tu_copy_string(path, dot ? (size_t)(dot - path) : strlen(path));
}

bool tu_is_folder(const char *path)
{
    struct stat status;
    return path && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool tu_is_file(const char *path)
{
    struct stat status;
    return path && stat(path, &status) == 0 && S_ISREG(status.st_mode);
}
