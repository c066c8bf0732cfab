#include "dataset/read/strays.h"

#include <string.h>

#include "dataset/read/unread.h"

bool tu_fail_stray(const char *path, const char *kind)
{
    return tu_fail("%s may have annotations, which would not be read; --from %s reads the dataset "
                   "without them",
                   path, kind);
}

static bool check_file(const char *path, bool is_named_after_picture, const char *kind)
{
    TU_SCOPE;
    tu_sample file = {tu_without_extension(tu_base_name(path), TU_STRAY_EXTENSIONS), path};
    const tu_samples pictures = {&file, is_named_after_picture};
    return file.key && (!tu_may_annotate(&pictures, &file, &(int){0}) || tu_fail_stray(path, kind));
}

bool tu_refuse_stray(const char *path, const char *kind)
{
    return check_file(path, false, kind);
}

/* Paths and names count without their extensions. */
typedef struct {
    const char *kind;
    tu_dict *used;    /* The paths of annotations and of their pictures. */
    tu_dict *folders; /* Those that hold any of these. */
    tu_dict *bare;    /* The names of pictures without one: 1 if none in their folder has one. */
    tu_dict *listed;  /* The folders that have been looked into. */
} search;

static size_t stem_length(const char *path)
{
    const char *dot = strrchr(tu_base_name(path), '.');
    return dot ? (size_t)(dot - path) : strlen(path);
}

static size_t folder_length(const char *path)
{
    return (size_t)(tu_base_name(path) - path);
}

static bool note_used(const search *self, const char *path)
{
    return !path || (tu_dict_put(self->used, path, stem_length(path), 0) &&
                     tu_dict_put(self->folders, path, folder_length(path), 0));
}

static bool is_in_bare_folder(const search *self, const tu_sample *sample)
{
    return !tu_dict_find(self->folders, sample->path, folder_length(sample->path));
}

/* The entry of `bare` for the picture that an unused file is named after; else NULL. */
static const int64_t *meant_picture(const search *self, const char *path)
{
    const char *name = tu_base_name(path);
    return tu_dict_find(self->used, path, stem_length(path))
               ? NULL
               : tu_dict_find(self->bare, name, stem_length(name));
}

/* With `takes_any`, a file need not be named after a picture. */
static bool check_beside(const search *self, const char *neighbour, bool takes_any)
{
    if (!neighbour || tu_dict_find(self->listed, neighbour, folder_length(neighbour)))
        return true;
    TU_SCOPE;
    const char *folder = tu_folder_of(neighbour);
    const tu_entries *entries = tu_is_folder(folder) ? tu_list_folder(folder) : &(tu_entries){0};
    for (size_t i = 0; entries && i < entries->count; i++) {
        if (entries->items[i].is_folder ||
            !tu_has_extension(entries->items[i].name, TU_STRAY_EXTENSIONS))
            continue;
        const char *path = tu_join_path(folder, entries->items[i].name);
        const bool is_meant = path && meant_picture(self, path);
        if (!path || ((is_meant || takes_any) && !check_file(path, is_meant, self->kind)))
            return false;
    }
    return entries && tu_dict_put(self->listed, neighbour, folder_length(neighbour), 0);
}

/* Where a whole folder of pictures has no labels, theirs may have been given another name. */
static bool check_label_folders(const search *self, const char *root)
{
    const tu_entries *entries = tu_list_folder(root);
    for (size_t i = 0; entries && i < entries->count; i++) {
        TU_SCOPE;
        const char *name = entries->items[i].name;
        if (!entries->items[i].is_folder ||
            !(strcasestr(name, "label") || strcasestr(name, "annot") ||
              tu_role_of_part(name) != TU_NO_PART))
            continue;
        const char *folder = tu_join_path(root, name);
        const tu_samples *files =
            folder ? tu_samples_below(folder, TU_STRAY_EXTENSIONS, NULL) : NULL;
        for (size_t k = 0; files && k < files->count; k++) {
            const int64_t *meant = meant_picture(self, files->items[k].path);
            if (meant && *meant && !check_file(files->items[k].path, true, self->kind))
                return false;
        }
        if (!files)
            return false;
    }
    return entries;
}

static bool is_all_annotated(const tu_samples *samples)
{
    for (size_t i = 0; i < samples->count; i++) {
        if (!samples->items[i].annotation)
            return false;
    }
    return true;
}

static bool note_bare(const search *self, const tu_samples *samples, bool *has_bare_folder)
{
    for (size_t i = 0; i < samples->count; i++) {
        const tu_sample *sample = &samples->items[i];
        if (sample->annotation)
            continue;
        const char *name = tu_base_name(sample->path);
        const bool is_wholly = is_in_bare_folder(self, sample);
        *has_bare_folder |= is_wholly;
        if ((is_wholly || !tu_dict_find(self->bare, name, stem_length(name))) &&
            !tu_dict_put(self->bare, name, stem_length(name), is_wholly))
            return false;
    }
    return true;
}

bool tu_refuse_strays(const tu_dataset *dataset, const tu_samples *all, const char *root,
                      const char *kind)
{
    const tu_samples *samples = dataset->samples;
    /* The pictures of --images may well have other labels of their own. */
    if (dataset->options->kind >= 0 || dataset->options->images || is_all_annotated(samples))
        return true;
    TU_SCOPE;
    const search self = {kind, tu_dict_new(), tu_dict_new(), tu_dict_new(), tu_dict_new()};
    bool has_bare_folder = false;
    bool ok = self.used && self.folders && self.bare && self.listed;
    for (size_t i = 0; ok && i < all->count; i++) {
        const tu_sample *sample = &all->items[i];
        ok = !sample->annotation ||
             (note_used(&self, sample->annotation) && note_used(&self, sample->path));
    }
    ok = ok && note_bare(&self, samples, &has_bare_folder);
    for (size_t i = 0; ok && i < samples->count; i++) {
        const tu_sample *sample = &samples->items[i];
        ok = sample->annotation ? check_beside(&self, sample->annotation, false)
                                : check_beside(&self, sample->path,
                                               sample->split && is_in_bare_folder(&self, sample));
    }
    return ok && (!has_bare_folder || check_label_folders(&self, root));
}
