/* Which label file belongs to which picture. Programs differ in where they look, so each folder or
 * list of pictures goes by the first rule that finds any. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/log.h"
#include "dataset/yolo/yolo.h"
#include "io/atomic_file.h"
#include "io/text_file.h"

typedef struct {
    const tu_yolo_batch *batch;
    const char *real_folder; /* The batch's, absolute and without links. */
    const char *label_folder;
    tu_dict *listed; /* The folders that have been looked into. */
    tu_dict *places; /* Of their text files among these, by their paths without the extension. */
    tu_samples *texts;
} pairing;

/* Each gives the folder of labels for one of pictures, or NULL if it does not apply. */
typedef const char *rule(const pairing *self, const char *folder);

static const char *last_folder_named(const char *name, const char *path)
{
    const size_t length = strlen(name);
    const char *last = NULL;
    for (const char *at = path; (at = strstr(at, name)); at++) {
        if ((at == path || at[-1] == '/') && (at[length] == '/' || !at[length]))
            last = at;
    }
    return last;
}

const char *tu_yolo_images_in(const char *root, const char *path)
{
    const char *below = tu_path_below(root, path);
    return last_folder_named("images", below ? below : path);
}

/* The path with labels in place of its folder that starts at `at`; NULL for NULL. */
static const char *with_labels_at(const char *path, const char *at)
{
    return at ? tu_sprintf("%.*slabels%s", (int)(at - path), path, at + strcspn(at, "/")) : NULL;
}

static const char *beside(const pairing *self, const char *folder)
{
    (void)self;
    return tu_yolo_has_loose_labels(folder, tu_list_folder(folder)) ? folder : NULL;
}

/* As Ultralytics does, but the folders above the dataset do not count. Where one of those is named
 * images, text files beside the pictures may be captions. */
static const char *within_root(const pairing *self, const char *folder)
{
    const char *root = self->batch->root;
    const char *images = strcmp(root, folder) == 0 ? NULL : tu_yolo_images_in(root, folder);
    if (images)
        return with_labels_at(folder, images);
    return tu_is_folder(with_labels_at(folder, last_folder_named("images", folder)))
               ? beside(self, folder)
               : folder;
}

static const char *as_ultralytics(const pairing *self, const char *folder)
{
    const char *below = tu_path_below(self->batch->folder, folder);
    const char *whole = below ? tu_join_path(self->real_folder, below) : folder;
    whole = strcmp(folder, self->batch->folder) == 0 ? self->real_folder : whole;
    const char *images = whole ? last_folder_named("images", whole) : NULL;
    return images ? with_labels_at(whole, images) : whole;
}

/* For pictures that have a further folder named images above them. */
static const char *mirrored(const pairing *self, const char *folder)
{
    const char *top = self->batch->folder;
    return tu_join_path(with_labels_at(top, last_folder_named("images", top)),
                        tu_path_below(top, folder));
}

static const char *as_darknet(const pairing *self, const char *folder)
{
    (void)self;
    return with_labels_at(folder, last_folder_named("JPEGImages", folder));
}

static const char *as_predicted(const pairing *self, const char *folder)
{
    (void)self;
    return tu_join_path(folder, "labels");
}

static const char *as_told(const pairing *self, const char *folder)
{
    const char *below = strcmp(folder, self->batch->folder) == 0
                            ? NULL
                            : tu_path_below(self->batch->folder, folder);
    return below ? tu_join_path(self->label_folder, below) : self->label_folder;
}

static bool list_texts(const pairing *self, const char *folder)
{
    if (tu_dict_find(self->listed, folder, strlen(folder)) || !tu_is_folder(folder))
        return true;
    const tu_entries *entries = tu_list_folder(folder);
    for (size_t i = 0; entries && i < entries->count; i++) {
        if (entries->items[i].is_folder || !tu_has_extension(entries->items[i].name, "txt"))
            continue;
        const char *path = tu_join_path(folder, entries->items[i].name);
        const char *stem = tu_without_extension(path, "txt");
        if (!stem || !tu_dict_put(self->places, stem, strlen(stem), (int64_t)self->texts->count) ||
            !tu_array_push(self->texts, (tu_sample){stem, path}))
            return false;
    }
    return entries && tu_dict_put(self->listed, folder, strlen(folder), 0);
}

static const char *text_for(const pairing *self, const char *folder, const char *picture)
{
    TU_SCOPE;
    const char *stem =
        tu_without_extension(tu_join_path(folder, tu_base_name(picture)), TU_PICTURE_EXTENSIONS);
    const int64_t *place = stem ? tu_dict_find(self->places, stem, strlen(stem)) : NULL;
    return place ? self->texts->items[*place].path : NULL;
}

/* Each picture's label file by a rule, and how many have one. */
typedef struct {
    const char **paths;
    size_t count;
} label_files;

/* The folders of pictures that have been met, and where a rule has their labels. */
typedef struct {
    rule *place_of;
    tu_dict *places;
    TU_ARRAY(const char *) folders;
} label_folders;

static bool find_label_folder(const pairing *self, label_folders *known, const char *picture,
                              const char **found)
{
    const size_t length = (size_t)(tu_base_name(picture) - picture);
    const int64_t *place = tu_dict_find(known->places, picture, length);
    if (place) {
        *found = known->folders.items[*place];
        return true;
    }
    const char *folder = tu_folder_of(picture);
    *found = folder ? known->place_of(self, folder) : NULL;
    return folder && (!*found || list_texts(self, *found)) &&
           tu_dict_put(known->places, picture, length, (int64_t)known->folders.count) &&
           tu_array_push(&known->folders, *found);
}

static bool apply(const pairing *self, rule *place_of, label_files *found)
{
    const tu_samples *pictures = self->batch->pictures;
    label_folders *known = tu_alloc(1, sizeof *known);
    *found = (label_files){tu_alloc(pictures->count, sizeof *found->paths)};
    if (!known || !found->paths)
        return false;
    *known = (label_folders){place_of, tu_dict_new()};
    if (!known->places || !tu_array_scoped(&known->folders))
        return false;
    for (size_t i = 0; i < pictures->count; i++) {
        const char *folder = NULL;
        if (!find_label_folder(self, known, pictures->items[i].path, &folder))
            return false;
        found->paths[i] = text_for(self, folder, pictures->items[i].path);
        found->count += found->paths[i] != NULL;
    }
    return true;
}

static bool have_same_text(const char *a, const char *b)
{
    TU_SCOPE;
    char *first = a ? tu_read_text(a) : NULL;
    char *second = b ? tu_read_text(b) : NULL;
    return strcmp(first ? tu_trim(first) : "", second ? tu_trim(second) : "") == 0;
}

/* Whether the rules lead to one folder, which usually shows without a look at any file. */
static bool agrees_with_ultralytics(const pairing *self)
{
    const tu_samples *pictures = self->batch->pictures;
    for (size_t i = 0, length = 0; i < pictures->count; i++) {
        TU_SCOPE;
        const char *path = pictures->items[i].path;
        const size_t before = length;
        length = (size_t)(tu_base_name(path) - path);
        if (i > 0 && length == before && strncmp(path, pictures->items[i - 1].path, length) == 0)
            continue;
        const char *folder = tu_folder_of(path);
        const char *theirs = folder ? as_ultralytics(self, folder) : NULL;
        const char *ours =
            with_labels_at(folder, folder ? tu_yolo_images_in(self->batch->root, folder) : NULL);
        if (tu_is_folder(theirs) && !tu_is_same_file(theirs, ours ? ours : folder))
            return false;
    }
    return true;
}

static bool check_against_ultralytics(const pairing *self, const label_files *ours)
{
    label_files theirs = {0};
    if (!agrees_with_ultralytics(self) && !apply(self, as_ultralytics, &theirs))
        return false;
    for (size_t i = 0; theirs.count > 0 && i < self->batch->pictures->count; i++) {
        if (!have_same_text(ours->paths[i], theirs.paths[i]))
            return tu_fail("the labels of %s may be in %s, but Ultralytics reads %s; keep one set "
                           "of label files",
                           self->batch->pictures->items[i].path,
                           ours->paths[i] ? ours->paths[i] : "no file",
                           theirs.paths[i] ? theirs.paths[i] : "none");
    }
    return true;
}

/* The name without what is easily got wrong: case, outer blanks and extensions. */
static const char *rough_name(const char *path)
{
    char *name = tu_without_extension(tu_base_name(path), "txt");
    name = tu_without_extension(name, "txt|" TU_PICTURE_EXTENSIONS);
    for (char *at = name; at && *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return name ? tu_trim(name) : NULL;
}

static tu_samples *find_orphans(const pairing *self, const char *folder)
{
    const tu_samples *pictures = self->batch->pictures;
    const tu_samples *texts =
        tu_is_folder(folder) ? tu_samples_below(folder, "txt", NULL) : tu_samples_new();
    tu_samples *orphans = tu_samples_new();
    tu_dict *used = tu_dict_new();
    if (!texts || !orphans || !used)
        return NULL;
    for (size_t i = 0; i < pictures->count; i++) {
        const char *path = pictures->items[i].annotation;
        if (path && !tu_dict_put(used, path, strlen(path), 0))
            return NULL;
    }
    for (size_t i = 0; i < texts->count; i++) {
        const char *path = texts->items[i].path;
        const char *name = tu_base_name(texts->items[i].key);
        if (tu_dict_find(used, path, strlen(path)) || strncmp(name, "README", 6) == 0 ||
            tu_is_any_of(name, "classes|LICENSE|" TU_YOLO_SPLITS))
            continue;
        const tu_sample orphan = {rough_name(path), path};
        if (!orphan.key || !tu_array_push(orphans, orphan))
            return NULL;
    }
    tu_samples_sort(orphans);
    return orphans;
}

/* A label file whose picture was deleted does no harm. One that was meant for a picture that is
 * there would leave that a background. */
static bool check_orphans(const pairing *self, const char *folder)
{
    const tu_samples *orphans = find_orphans(self, folder);
    if (!orphans || orphans->count == 0)
        return orphans;
    for (size_t i = 0; i < self->batch->pictures->count; i++) {
        TU_SCOPE;
        tu_sample *picture = &self->batch->pictures->items[i];
        const char *name = picture->annotation ? NULL : rough_name(picture->path);
        const tu_sample *meant = name ? tu_samples_find(orphans, name) : NULL;
        if (meant && !have_same_text(meant->path, NULL)) {
            picture->annotation = meant->path;
            picture->number = TU_YOLO_MISNAMED;
        }
    }
    tu_warn("left out %zu label files that have no picture, such as %s", orphans->count,
            orphans->items[0].path);
    return true;
}

bool tu_yolo_pair_labels(const tu_yolo_batch *batch, const char *label_folder)
{
    static rule *const rules[] = {within_root, as_ultralytics, mirrored,
                                  as_darknet,  as_predicted,   beside};
    char *real_folder = realpath(batch->folder, NULL);
    if (!real_folder)
        return errno == ENOMEM ? tu_fail_fatal("out of memory")
                               : tu_fail("%s: %s", batch->folder, strerror(errno));
    const pairing self = {batch,         real_folder,   label_folder,
                          tu_dict_new(), tu_dict_new(), tu_samples_new()};
    if (!tu_defer(free, real_folder) || !self.listed || !self.places || !self.texts)
        return false;
    rule *chosen = label_folder ? as_told : rules[0];
    label_files found;
    if (!apply(&self, chosen, &found) ||
        (!label_folder && found.count > 0 && !check_against_ultralytics(&self, &found)))
        return false;
    for (size_t i = 1; !label_folder && found.count == 0 && i < TU_COUNT(rules); i++) {
        if (!apply(&self, rules[i], &found))
            return false;
        chosen = found.count > 0 ? rules[i] : chosen;
    }
    /* JPEGImages shows that the dataset is Darknet's, whatever describes it. */
    const bool differs = chosen == mirrored || chosen == as_predicted || chosen == beside;
    for (size_t i = 0; i < batch->pictures->count; i++) {
        batch->pictures->items[i].annotation = found.paths[i];
        if (found.paths[i] && differs && batch->is_for_ultralytics)
            return tu_fail("Ultralytics would not find %s, and take its picture for a background; "
                           "--from yolo reads it",
                           found.paths[i]);
    }
    return batch->is_list || check_orphans(&self, chosen(&self, batch->folder));
}
