/* A YOLO dataset's pictures, with their keys and parts. */
#include <string.h>

#include "core/log.h"
#include "dataset/yolo/yolo.h"
#include "io/atomic_file.h"
#include "io/text_file.h"

typedef struct {
    const tu_yolo_source *source;
    const tu_read_options *options;
    tu_samples *samples;
    tu_dict *seen;      /* The pictures so far, with their places. */
    tu_dict *visits;    /* The folders and lists so far, each after its part's role. */
    tu_samples *shared; /* Train's pictures that this part has too; their numbers are the places. */
    size_t train_count;

    /* Of the part being added. Without a name, the pictures' folders say what parts they are in. */
    const char *part;
    const char *member; /* What the YAML file calls it; NULL without one. */
    bool is_flat;
} finder;

/* The path below the root without the folder images, so that the parts' names lead. */
static const char *key_of(const char *root, const char *path)
{
    const char *below = tu_path_below(root, path);
    const char *images = tu_yolo_images_in(root, path);
    if (images && !images[6]) /* It is the name of the file. */
        images = NULL;
    if (!below)
        below = images ? images : path;
    while (strncmp(below, "../", 3) == 0)
        below += 3;
    const char *name =
        images ? tu_sprintf("%.*s%s", (int)(images - below), below, images + 7) : below;
    return name ? tu_key_of_picture(name) : NULL;
}

/* The part that a folder stands for: one with a role, or CVAT's obj_NAME_data. Else NULL. */
static const char *part_named_by(const char *path)
{
    const size_t length = strcspn(path, "/");
    const bool is_cvats =
        length > 9 && strncmp(path, "obj_", 4) == 0 && strncmp(path + length - 5, "_data", 5) == 0;
    if (!path[length] || (!is_cvats && tu_role_of_part(path) == TU_NO_PART))
        return NULL;
    return is_cvats ? tu_copy_string(path + 4, length - 9) : tu_copy_string(path, length);
}

/* The key's first folder is the better name, as long as it means the same. */
static const char *split_of(const finder *self, const char *key)
{
    const char *folder = self->is_flat ? NULL : part_named_by(key);
    return folder && (!self->part || tu_role_of_part(folder) == tu_role_of_part(self->part))
               ? folder
               : self->part;
}

/* A picture is given only once, so this is all that tells the audit of the leak. */
static void note_listed_again(const finder *self, tu_sample *picture)
{
    const char *part = self->member ? self->member : self->part;
    const tu_part_role role = part ? tu_role_of_part(part) : TU_NO_PART;
    if (!self->options->split && !picture->also_in &&
        (role == TU_VAL_PART || role == TU_TEST_PART) &&
        !(picture->split && tu_role_of_part(picture->split) == role))
        picture->also_in = part;
}

static bool add_batch(const finder *self, tu_yolo_batch batch, const char *label_folder)
{
    const tu_part_role role = self->part ? tu_role_of_part(self->part) : TU_NO_PART;
    batch.is_for_ultralytics = self->options->kind < 0 && tu_tree_get(self->source->yaml, "train");
    if (!batch.pictures || !tu_yolo_pair_labels(&batch, label_folder))
        return false;
    for (size_t i = 0; i < batch.pictures->count; i++) {
        tu_sample picture = batch.pictures->items[i];
        const int64_t *place = tu_dict_find(self->seen, picture.path, strlen(picture.path));
        if (place)
            note_listed_again(self, &self->samples->items[*place]);
        if (place &&
            (role == TU_NO_PART || role == TU_TRAIN_PART || *place >= (int64_t)self->train_count))
            continue;
        const char *key = key_of(batch.root, picture.path);
        if (!key)
            return false;
        picture.key = self->options->split && !batch.is_list ? picture.key : key;
        picture.split = split_of(self, key);
        if (place)
            picture.number = *place;
        else if (!tu_dict_put(self->seen, picture.path, strlen(picture.path),
                              (int64_t)self->samples->count))
            return false;
        if (!tu_array_push(place ? self->shared : self->samples, picture))
            return false;
    }
    return true;
}

/* A part takes its pictures from train, unless it has them all and so only stands in for one. */
static void end_part(finder *self)
{
    for (size_t i = 0; self->shared->count < self->train_count && i < self->shared->count; i++) {
        tu_sample *picture = &self->samples->items[self->shared->items[i].number];
        if (tu_role_of_part(picture->split) == TU_TRAIN_PART) {
            picture->also_in = picture->split;
            picture->split = self->shared->items[i].split;
        }
    }
    self->shared->count = 0;
    if (self->part && tu_role_of_part(self->part) == TU_TRAIN_PART)
        self->train_count = self->samples->count;
}

static bool add_folder(const finder *self, const char *root, const char *folder,
                       const char *label_folder)
{
    const tu_yolo_batch batch = {
        root, folder, false,
        tu_samples_below(folder, TU_PICTURE_EXTENSIONS, self->options->mask_folder)};
    return add_batch(self, batch, label_folder);
}

static bool fail_differing(const char *name, const char *ours, const char *why)
{
    return tu_fail(
        "%s may be %s, but Ultralytics would look in the current folder, which has another; %s",
        name, ours, why);
}

/* Ultralytics takes only a line that starts with ./ as relative to its list. */
static const char *listed_picture(const finder *self, const tu_yolo_batch *batch, const char *line)
{
    const char *exact =
        tu_join_path(batch->folder, tu_tidy_path(tu_copy_string(line, strlen(line))));
    if (strncmp(line, "./", 2) == 0)
        return tu_locate_picture(batch->folder, line);
    const char *path = tu_is_file(exact) ? exact : tu_yolo_find_moved(batch->folder, line);
    path = path ? path : tu_yolo_find_moved(batch->root, line);
    if (path && *line != '/' && tu_is_file(line) && !tu_is_same_file(path, line)) {
        fail_differing(line, path, "start the list's lines with ./");
        return NULL;
    }
    /* Without a YAML file the folder is searched too, and must give the same path. */
    const char *inside =
        path && !self->source->yaml ? tu_yolo_find_moved(batch->folder, line) : NULL;
    if (tu_is_same_file(inside, path))
        return inside;
    if (path || tu_is_file(line))
        return path ? path : line;
    return tu_locate_picture(batch->folder, line);
}

static bool add_list(const finder *self, const char *root, const char *list)
{
    char *text = tu_read_text(list);
    const tu_yolo_batch batch = {root, tu_folder_of(list), true, tu_samples_new()};
    if (!text || !batch.folder || !batch.pictures)
        return false;
    for (const char *line = NULL; (line = tu_next_line(&text));) {
        if (!*line)
            continue;
        const tu_sample picture = {.path = listed_picture(self, &batch, line)};
        if (!picture.path || !tu_array_push(batch.pictures, picture))
            return tu_fail_in("%s", list);
    }
    return add_batch(self, batch, NULL);
}

static bool add_place(const finder *self, const char *root, const char *path)
{
    /* A part of another role may yet take these pictures, or share them. */
    const char *visit =
        tu_sprintf("%d %s", (int)(self->part ? tu_role_of_part(self->part) : TU_NO_PART), path);
    if (!visit || tu_dict_find(self->visits, visit, strlen(visit)))
        return visit;
    return tu_dict_put(self->visits, visit, strlen(visit), 0) &&
           (tu_is_folder(path) ? add_folder(self, root, path, NULL) : add_list(self, root, path));
}

static const char *find_entry(const finder *self, const tu_tree *entry, const char **root)
{
    return entry->kind == TU_TREE_STRING && *entry->text
               ? tu_yolo_find_part(self->source->folder, self->source->yaml, entry->text, root)
               : NULL;
}

static bool add_entry(const finder *self, const tu_tree *member, const tu_tree *entry)
{
    const tu_yolo_source *source = self->source;
    const char *root = NULL;
    const char *path = find_entry(self, entry, &root);
    /* Training needs no test part, and many datasets come without the one that they name. */
    if (!path && !self->options->split && tu_role_of_part(member->name) == TU_TEST_PART) {
        tu_warn("%s: line %u: there is no %s", source->yaml_path, entry->line, entry->text);
        return true;
    }
    if (!path)
        return tu_fail("%s: line %u: there is no %s; --split reads one of the other parts",
                       source->yaml_path, entry->line, entry->text);
    /* To Ultralytics, a relative `path` starts from the current folder. */
    const char *theirs = tu_join_path(tu_tree_text(source->yaml, "path"), entry->text);
    if ((tu_is_folder(theirs) || tu_is_file(theirs)) && *tu_tree_text(source->yaml, "path") &&
        !tu_is_same_file(theirs, path))
        return fail_differing(entry->text, path, "make path absolute or remove it") ||
               tu_fail_in("%s", source->yaml_path);
    return add_place(self, root, path);
}

static bool add_member(finder *self, const tu_tree *member)
{
    for (const tu_tree *entry = member; entry < member + member->span; entry++) {
        if (entry->kind == TU_TREE_STRING && *entry->text && !add_entry(self, member, entry))
            return false;
    }
    end_part(self);
    return true;
}

static bool is_chosen(const finder *self, const tu_tree *member)
{
    const char *split = self->options->split;
    return split ? strcmp(member->name, split) == 0 : tu_yolo_is_part(member);
}

static bool has_any_part(const finder *self)
{
    const char *root = NULL;
    TU_EACH_CHILD(member, self->source->yaml)
    {
        for (size_t i = 0; is_chosen(self, member) && i < member->span; i++) {
            if (find_entry(self, &member[i], &root))
                return true;
        }
    }
    return false;
}

/* Whether a member has the pictures of another part that is named after them, as train has in
 * "train: images/test, test: images/test". Ultralytics demands both train and val. But one that has
 * train's pictures is a leak. */
static bool stands_in(const tu_tree *yaml, const tu_tree *member)
{
    const tu_tree *train = tu_tree_get(yaml, "train");
    const char *folder = tu_path_below("images", member->text);
    if (!folder || !train || strcmp(train->text, member->text) != 0 ||
        !tu_is_any_of(member->name, "train|val") || tu_role_of_part(folder) == TU_TRAIN_PART ||
        tu_role_of_part(folder) == tu_role_of_part(member->name))
        return false;
    TU_EACH_CHILD(other, yaml)
    {
        if (other != member && strcmp(other->text, member->text) == 0 &&
            (strcmp(other->name, folder) == 0 ||
             (tu_role_of_part(folder) != TU_NO_PART &&
              tu_role_of_part(other->name) == tu_role_of_part(folder))))
            return true;
    }
    return false;
}

/* Whether all parts name one folder or list. */
static bool has_one_place(const tu_tree *yaml)
{
    const tu_tree *train = tu_tree_get(yaml, "train");
    size_t count = 0;
    TU_EACH_CHILD(member, yaml)
    {
        if (!tu_yolo_is_part(member) || member->kind == TU_TREE_NULL)
            continue;
        if (!train || !*member->text || strcmp(member->text, train->text) != 0 ||
            !tu_is_any_of(member->name, TU_YOLO_SPLITS))
            return false;
        count++;
    }
    return count > 1;
}

/* A member that repeats train needs no second search. `count` is the number of train's pictures. */
static bool add_or_repeat(finder *self, const tu_tree *member, size_t count)
{
    const char *train = tu_tree_text(self->source->yaml, "train");
    self->member = member->name;
    if (count == 0 || !train || !*train || strcmp(train, member->text) != 0)
        return add_member(self, member);
    for (size_t i = 0; i < count; i++)
        note_listed_again(self, &self->samples->items[i]);
    return true;
}

/* A picture of several parts is in the first of val, test, train and the others. */
static bool add_parts(finder *self)
{
    static const tu_part_role order[] = {TU_TRAIN_PART, TU_VAL_PART, TU_TEST_PART, TU_NO_PART};
    const tu_tree *yaml = self->source->yaml;
    const bool is_whole = !self->options->split;
    const bool is_one = is_whole && has_one_place(yaml);
    self->is_flat = is_one && strcmp(tu_tree_text(yaml, "train"), "images") == 0;
    for (size_t i = 0; i < TU_COUNT(order); i++) {
        TU_EACH_CHILD(member, yaml)
        {
            self->part = is_one ? NULL : member->name;
            if (is_chosen(self, member) && tu_role_of_part(member->name) == order[i] &&
                !(is_whole && stands_in(yaml, member)) &&
                !add_or_repeat(self, member, is_one ? self->samples->count : self->train_count))
                return false;
        }
    }
    return true;
}

/* Darknet's list for a part, or NULL. A file of that name may as well be a picture's labels. */
static const char *darknet_list(const tu_yolo_source *source, const char *part)
{
    const char *path = tu_yolo_darknet_file(source->darknet, part);
    if (path && source->is_listed)
        return path;
    path = path ? path : tu_join_path(source->folder, tu_sprintf("%s.txt", part));
    char *text = tu_read_head(path);
    const char *line = tu_next_line(&text);
    return line && tu_has_extension(line, TU_PICTURE_EXTENSIONS) ? path : NULL;
}

/* The folder or list of a part that no YAML file names; else NULL. */
static const char *unlisted_part(const tu_yolo_source *source, const char *part)
{
    static const char *const around[][2] = {
        {"images/", ""}, {"", "/images"}, {"", ""}, {"obj_", "_data"}};
    for (size_t i = 0; !source->is_listed && i < TU_COUNT(around); i++) {
        const char *folder =
            tu_join_path(source->folder, tu_sprintf("%s%s%s", around[i][0], part, around[i][1]));
        if (tu_is_folder(folder))
            return folder;
    }
    return darknet_list(source, part);
}

static bool add_chosen_part(finder *self)
{
    const char *root = self->source->folder;
    const char *split = self->options->split;
    const char *path = unlisted_part(self->source, split);
    if (!path && tu_is_any_of(split, "val|valid"))
        path = unlisted_part(self->source, strcmp(split, "val") == 0 ? "valid" : "val");
    self->part = split;
    return path ? add_place(self, root, path) : tu_fail("%s has no part named '%s'", root, split);
}

static bool add_whole_folder(finder *self)
{
    static const char *const parts[] = {"train", "valid", "val", "test"};
    const char *root = self->source->folder;
    for (size_t i = 0; !self->source->yaml && i < TU_COUNT(parts); i++) {
        const char *list = darknet_list(self->source, parts[i]);
        self->part = parts[i];
        const char *setting = tu_yolo_darknet_setting(self->source->darknet, parts[i]);
        if (!list && setting && self->source->is_listed)
            return tu_fail("%s: there is no %s; --split reads one of the other parts",
                           self->source->darknet, setting);
        if (list && !add_place(self, root, list))
            return false;
        end_part(self);
    }
    if (self->source->is_listed)
        return true;
    self->part = NULL;
    const char *folder = tu_join_path(root, "images");
    if (!tu_is_folder(folder))
        folder = tu_join_path(root, "JPEGImages");
    return add_folder(self, root, tu_is_folder(folder) ? folder : root, NULL);
}

/* Predictions are saved without their pictures, or with boxes painted on them. */
static bool add_given_pictures(const finder *self)
{
    const char *pictures = self->options->images;
    const char *labels = tu_join_path(self->source->folder, "labels");
    if (self->options->split)
        return tu_fail_usage("for YOLO, --images and --split do not go together");
    if (!tu_is_folder(pictures))
        return tu_fail("--images: %s is no folder", pictures);
    return add_folder(self, pictures, pictures,
                      tu_is_folder(labels) ? labels : self->source->folder);
}

static bool add_samples(finder *self)
{
    if (self->options->images)
        return add_given_pictures(self);
    if (has_any_part(self))
        return add_parts(self);
    return self->options->split ? add_chosen_part(self) : add_whole_folder(self);
}

tu_samples *tu_yolo_find_samples(const tu_yolo_source *source, const tu_read_options *options)
{
    finder self = {source,        options,       tu_samples_new(),
                   tu_dict_new(), tu_dict_new(), tu_samples_new()};
    if (!self.samples || !self.seen || !self.visits || !self.shared || !add_samples(&self))
        return NULL;
    tu_samples_sort(self.samples);
    return self.samples;
}
