/* Where the files of the old samples are. */
#include <string.h>

#include "dataset/write/old_review.h"
#include "dataset/write/old_samples.h"
#include "dataset/write/placing.h"

tu_old_samples *tu_old_samples_new(void)
{
    tu_old_samples *samples = tu_alloc(1, sizeof *samples);
    return samples && tu_array_scoped(samples) ? samples : NULL;
}

static const tu_samples *files_in(const tu_writer *writer, const char *name, const char *extensions)
{
    return tu_samples_if_any(tu_join_path(writer->options->path, name), extensions);
}

tu_old_samples *tu_list_old_samples(const tu_writer *writer)
{
    const tu_writer_kind *kind = writer->kind;
    const tu_samples *pictures = files_in(writer, kind->picture_folder, TU_PICTURE_EXTENSIONS);
    const tu_samples *annotations =
        pictures ? files_in(writer, kind->annotation_folder, kind->annotation_extension) : NULL;
    tu_old_samples *all = annotations ? tu_old_samples_new() : NULL;
    for (size_t i = 0; all && i < pictures->count; i++) {
        const tu_sample *picture = &pictures->items[i];
        const tu_sample *annotation = tu_samples_find(annotations, picture->key);
        if (!tu_array_push(all, (tu_old_sample){"", picture->key, picture->path,
                                                annotation ? annotation->path : NULL, true}))
            return NULL;
    }
    for (size_t i = 0; all && i < annotations->count; i++) {
        const tu_sample *file = &annotations->items[i];
        if (!tu_samples_find(pictures, file->key) &&
            strcmp(tu_base_name(file->path), "classes.txt") != 0 &&
            !tu_array_push(all, (tu_old_sample){"", file->key, NULL, file->path}))
            return NULL;
    }
    return all;
}

bool tu_find_foreign_samples(tu_writer *writer, const tu_dataset_kind *kind)
{
    const tu_dataset *old = NULL;
    if (!writer->is_new && !tu_probe_old_dataset(writer, writer->kind->name, kind, &old))
        return false;
    if (old && old->samples->count > 0)
        writer->foreign = old;
    return true;
}

bool tu_note_old_parts(const tu_old_samples *samples, tu_old_layout *layout)
{
    for (size_t i = 0; samples && i < samples->count; i++) {
        const char *part = samples->items[i].part;
        layout->is_flat |= !*part;
        if (*part && tu_classes_intern(layout->parts, part) < 0)
            return false;
    }
    return samples;
}

bool tu_leaves_none(const tu_old_samples *samples, const char *part)
{
    bool has_any = false;
    for (size_t i = 0; i < samples->count; i++) {
        if (part && strcmp(samples->items[i].part, part) != 0)
            continue;
        if (samples->items[i].stays)
            return false;
        has_any = true;
    }
    return has_any;
}

bool tu_vacate_folders_of(const tu_writer *writer, const tu_old_sample *old)
{
    const tu_writer_kind *kind = writer->kind;
    const char *const folders[] = {writer->picture_folder, kind->annotation_folder,
                                   kind->mask_folder};
    const char *first = old->stem;
    if (kind->place_in_part) {
        first = tu_name_in_part(old->stem, old->part);
        first += strcspn(first, "/") + 1;
    } else if (writer->options->split || tu_writes_part(writer, old->part)) {
        return true;
    }
    for (const char *end = strchr(first, '/'); end; end = strchr(end + 1, '/')) {
        const char *inner = tu_copy_string(old->stem, (size_t)(end - old->stem));
        for (size_t i = 0; i < TU_COUNT(folders); i++) {
            if (folders[i] &&
                !tu_vacate(writer,
                           tu_join_path(tu_join_path(writer->options->path, folders[i]), inner)))
                return false;
        }
    }
    return true;
}
