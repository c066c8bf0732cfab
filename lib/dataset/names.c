#include "dataset/names.h"

#include <ctype.h>
#include <string.h>

#include "core/text.h"
#include "core/util.h"
#include "io/unicode.h"

tu_part_role tu_role_of_part(const char *name)
{
    size_t length = 0;
    while (isalpha((unsigned char)name[length]))
        length++;
    if (tu_is_among(name, length, "train|training"))
        return TU_TRAIN_PART;
    if (tu_is_among(name, length, "val|valid|validation"))
        return TU_VAL_PART;
    return tu_is_among(name, length, "test|testing|minival") ? TU_TEST_PART : TU_NO_PART;
}

bool tu_is_part_name(const char *name)
{
    return *name && *name != '.' && !strpbrk(name, "/\\\n") && tu_is_utf8(tu_string_bytes(name));
}

const char *tu_name_with_part(const char *name, const char *old_part)
{
    return *old_part ? tu_sprintf("%s~%s", name, old_part) : name;
}

char *tu_tidy_path(char *path)
{
    for (char *at = path; at && (at = strchr(at, '\\'));)
        *at = '/';
    while (path && strncmp(path, "./", 2) == 0)
        path += 2;
    return path;
}

static bool leads_elsewhere(const char *path)
{
    return *path == '/' || strncmp(path, "../", 3) == 0 || strstr(path, "/../") ||
           strstr(path, ":/");
}

char *tu_key_of_picture(const char *name)
{
    const char *path = tu_tidy_path(tu_copy_string(name, strlen(name)));
    if (path && leads_elsewhere(path))
        path = tu_base_name(path);
    return tu_without_extension(path, TU_PICTURE_EXTENSIONS "|npy");
}

const char *tu_locate_picture(const char *folder, const char *name)
{
    static const char *const extensions[] = {"jpg", "png",  "jpeg", "JPG",  "PNG",  "JPEG",
                                             "bmp", "webp", "tif",  "tiff", "jfif", "jpe",
                                             "mpo", "BMP",  "WEBP", "TIF",  "TIFF"};
    const char *relative = tu_tidy_path(tu_copy_string(name, strlen(name)));
    const char *path = tu_join_path(folder, relative);
    if (path && leads_elsewhere(relative) && !tu_is_file(path))
        path = tu_join_path(folder, tu_base_name(relative));
    if (!path || tu_has_extension(path, TU_READABLE_PICTURE_EXTENSIONS) || tu_is_file(path))
        return path;
    for (size_t i = 0; i < TU_COUNT(extensions); i++) {
        const char *longer = tu_sprintf("%s.%s", path, extensions[i]);
        if (!longer || tu_is_file(longer))
            return longer;
    }
    return path;
}
