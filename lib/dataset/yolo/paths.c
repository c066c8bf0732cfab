/* What the files that describe a YOLO dataset are, and what the paths in them mean. */
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "dataset/yolo/yolo.h"
#include "io/text_file.h"

enum { MOST_LOOKS = 16 };

const char *tu_yolo_find_yaml(const char *folder, const tu_entries *entries)
{
    const char *usual = tu_entry_named(entries, "data.yaml|dataset.yaml");
    if (usual)
        return tu_join_path(folder, usual);
    for (size_t i = 0; i < entries->count; i++) {
        const char *name = entries->items[i].name;
        const char *path = tu_has_extension(name, "yaml|yml") ? tu_join_path(folder, name) : NULL;
        const tu_tree *yaml = path ? tu_tree_from_yaml(path) : NULL;
        /* One that cannot be read must fail in its turn, if it has the names. */
        const char *head = yaml ? NULL : tu_read_head(path);
        if (yaml ? tu_tree_get(yaml, "names") != NULL : head && strstr(head, "names:"))
            return path;
    }
    return NULL;
}

/* Text files beside pictures may as well be captions, so the first few are looked into. */
bool tu_yolo_has_loose_labels(const char *folder, const tu_entries *entries)
{
    int looks = 0;
    for (size_t i = 0; entries && i < entries->count && looks < MOST_LOOKS; i++) {
        TU_SCOPE;
        const char *name = entries->items[i].name;
        const char *path = tu_has_extension(name, "txt") ? tu_join_path(folder, name) : NULL;
        char *text = tu_read_head(path);
        if (text && tu_yolo_is_label_text(text))
            return true;
        looks += text && *text;
    }
    return false;
}

bool tu_yolo_is_cvat_export(const tu_entries *entries)
{
    return tu_entry_named(entries, "obj.names") &&
           tu_entry_named(entries,
                          "obj_train_data|obj_valid_data|obj_validation_data|obj_test_data");
}

static const char *names_in(const char *folder)
{
    const tu_entries *entries = tu_is_folder(folder) ? tu_list_folder(folder) : NULL;
    return tu_join_path(folder, tu_entry_named(entries, TU_YOLO_NAME_FILES));
}

const char *tu_yolo_find_names(const char *folder)
{
    /* Roboflow's Darknet export has them in each part. */
    static const char *const places[] = {"labels", "train", "valid", "test"};
    const tu_entries *entries = tu_is_folder(folder) ? tu_list_folder(folder) : NULL;
    const char *path = tu_join_path(folder, tu_entry_named(entries, TU_YOLO_NAME_FILES));
    path = path ? path : tu_yolo_darknet_file(tu_yolo_find_darknet(folder, entries), "names");
    for (size_t i = 0; !path && i < TU_COUNT(places); i++)
        path = names_in(tu_join_path(folder, places[i]));
    return path ? path : tu_join_path(folder, tu_entry_with_extension(entries, "names"));
}

const char *tu_yolo_darknet_setting(const char *path, const char *name)
{
    enum { LARGEST = 1 << 16 }; /* Tables have this extension too. */
    struct stat status;
    const bool is_small =
        path && tu_is_file(path) && stat(path, &status) == 0 && status.st_size < LARGEST;
    char *text = is_small ? tu_read_head(path) : NULL;
    for (char *line = NULL; (line = tu_next_line(&text));) {
        const char *setting = tu_trim(strsep(&line, "="));
        if (line && strcmp(setting, name) == 0)
            return tu_trim(line);
    }
    return NULL;
}

const char *tu_yolo_darknet_root(const char *path)
{
    const char *folder = tu_folder_of(path);
    return folder && tu_is_any_of(tu_base_name(folder), "data|cfg") ? tu_folder_of(folder) : folder;
}

const char *tu_yolo_darknet_file(const char *path, const char *name)
{
    const char *setting = tu_yolo_darknet_setting(path, name);
    if (!setting)
        return NULL;
    const char *found = tu_yolo_find_moved(tu_folder_of(path), setting);
    found = found ? found : tu_yolo_find_moved(tu_yolo_darknet_root(path), setting);
    return !found && *setting == '/' && tu_is_file(setting) ? setting : found;
}

const char *tu_yolo_find_darknet(const char *folder, const tu_entries *entries)
{
    for (size_t i = 0; entries && i < entries->count; i++) {
        const char *name = entries->items[i].name;
        const char *path = tu_has_extension(name, "data") ? tu_join_path(folder, name) : NULL;
        if (tu_yolo_darknet_setting(path, "train") || tu_yolo_darknet_setting(path, "names"))
            return path;
    }
    return NULL;
}

static bool exists(const char *path)
{
    return tu_is_file(path) || tu_is_folder(path);
}

static bool is_below(const char *folder, const char *end)
{
    TU_SCOPE;
    return *end && *end != '/' && strncmp(end, "../", 3) != 0 && exists(tu_join_path(folder, end));
}

const char *tu_yolo_find_moved(const char *folder, const char *path)
{
    const char *whole = tu_tidy_path(tu_copy_string(path, strnlen(path, PATH_MAX)));
    for (const char *end = folder ? whole : NULL; end;) {
        /* Alone, that name would stand for the pictures of any part. */
        if ((end == whole || strcmp(end, "images") != 0) && is_below(folder, end))
            return tu_join_path(folder, end);
        end = strchr(end, '/');
        end = end ? end + 1 : NULL;
    }
    return NULL;
}

/* The YAML's paths are often those on another computer, and some exporters put ../ before a part
 * that lies beside the file. */
const char *tu_yolo_find_part(const char *folder, const tu_tree *yaml, const char *name,
                              const char **root)
{
    const char *given = tu_tree_text(yaml, "path");
    name += strncmp(name, "./", 2) == 0 ? 2 : 0;
    const char *roots[] = {given && strcmp(given, ".") != 0 ? tu_join_path(folder, given) : NULL,
                           folder, given};
    const char *names[] = {name, strncmp(name, "../", 3) == 0 ? name + 3 : NULL};
    for (size_t i = 0; i < TU_COUNT(names) * TU_COUNT(roots); i++) {
        *root = roots[i / 2];
        const char *path = strcmp(name, ".") == 0 ? *root : tu_join_path(*root, names[i % 2]);
        if (exists(path))
            return path;
    }
    *root = folder;
    return *name == '/' || strchr(name, ':') ? tu_yolo_find_moved(folder, name) : NULL;
}

bool tu_yolo_is_part(const tu_tree *member)
{
    /* CVAT names a list after its part, whatever that is called. */
    const size_t length = strlen(member->name);
    return tu_is_any_of(member->name, TU_YOLO_SPLITS) || tu_path_below("images", member->text) ||
           (strncmp(member->text, member->name, length) == 0 &&
            strcmp(member->text + length, ".txt") == 0 &&
            !tu_is_any_of(member->name, "names|classes|license|readme|notes"));
}
