/* A part's list is Main/PART.txt. The others cut across the parts: trainval, one for each class
 * with a 1 or -1 after every key, and those of other tasks. */
#include "dataset/voc/lists.h"

#include <stdlib.h>
#include <string.h>

#include "core/element.h"
#include "dataset/attributes.h"
#include "dataset/voc/sets.h"
#include "dataset/voc/xml.h"
#include "dataset/write/placing.h"
#include "io/path_pattern.h"
#include "io/text_file.h"

#define FOLDER "ImageSets"
#define TRAINVAL "Main/trainval"

struct tu_voc_lists {
    const tu_writer *writer;
    tu_classes *names;            /* Of the lists that get lines, as in Main/train. */
    TU_ARRAY(tu_classes *) lines; /* Of each. */
    tu_dict *described;           /* The stems whose records say which lists have them. */
};

static void release_lines(void *state)
{
    tu_voc_lists *self = state;
    for (size_t i = 0; i < self->lines.count; i++)
        tu_release(self->lines.items[i]);
    free(self->lines.items);
}

tu_voc_lists *tu_voc_lists_new(const tu_writer *writer)
{
    tu_voc_lists *self = tu_alloc(1, sizeof *self);
    if (!self)
        return NULL;
    *self = (tu_voc_lists){.writer = writer, .names = tu_classes_new(), .described = tu_dict_new()};
    return self->names && self->described && tu_defer(release_lines, self) ? self : NULL;
}

static tu_classes *lines_of(tu_voc_lists *self, const char *list)
{
    const int64_t index = list ? tu_classes_intern(self->names, list) : -1;
    if (index == (int64_t)self->lines.count) {
        tu_classes *lines = tu_classes_new();
        if (!lines || !tu_array_push(&self->lines, tu_retain(lines)))
            return NULL;
    }
    return index < 0 ? NULL : self->lines.items[index];
}

static bool add_line(tu_voc_lists *self, const char *list, const char *line)
{
    tu_classes *lines = line ? lines_of(self, list) : NULL;
    return lines && tu_classes_intern(lines, line) >= 0;
}

static const char *list_of_part(const char *part)
{
    return tu_sprintf("Main/%s", *part ? part : "train");
}

bool tu_voc_lists_add(tu_voc_lists *self, const tu_item *item)
{
    const char *split = self->writer->options->split;
    const tu_tensor *field = tu_record_get(item->record, TU_SPLIT);
    const char *own = field && field->count == 1 ? tu_string_at(field, 0) : NULL;
    const bool moves = split && !(own && strcmp(own, split) == 0);
    const tu_tree *attributes = NULL;
    if (!tu_attributes_at(item->record, TU_IMAGE_ATTRIBUTES, 0, &attributes))
        return false;
    const tu_tree *sets = tu_tree_get(attributes, "image_sets");
    TU_EACH_CHILD(set, sets)
    {
        bool fits = tu_path_for_key("{key}", set->name, 0);
        for (const tu_tree *rest = set; rest < set + set->span; rest++)
            fits &= !strpbrk(rest->text, "\r\n");
        if (!fits)
            return tu_fail("image_sets cannot have the list '%s'", set->name);
    }
    TU_EACH_CHILD(set, sets)
    {
        const char *list = moves ? tu_voc_list_after_move(set->name, split) : set->name;
        /* A list may have a key on several lines. */
        for (const tu_tree *rest = set + (set->count > 0); rest < set + set->span; rest++) {
            if (!list ||
                (*list && !add_line(self, list, tu_sprintf("%s%s", item->stem, rest->text))))
                return false;
        }
    }
    return (!sets || tu_dict_put(self->described, item->stem, strlen(item->stem), 0)) &&
           add_line(self, list_of_part(tu_part_name(self->writer, item->part)), item->stem);
}

static const tu_samples *old_lists(const tu_voc_lists *self)
{
    return tu_samples_if_any(tu_join_path(self->writer->options->path, FOLDER), "txt");
}

/* The part whose list this is, as the run names it; NULL if it is none's. */
static const char *part_of_list(const tu_voc_lists *self, const char *list)
{
    const char *name = tu_path_below("Main", list);
    if (!name || strchr(name, '/'))
        return NULL;
    if (strcmp(name, "train") == 0 && tu_writes_part(self->writer, ""))
        return "";
    if (tu_writes_part(self->writer, name))
        return name;
    return strcmp(list, TRAINVAL) == 0 || tu_writes_part(self->writer, "trainval") ? NULL : name;
}

static tu_dict *index_by_stem(const tu_old_samples *samples)
{
    tu_dict *dict = samples ? tu_dict_new() : NULL;
    for (size_t i = samples ? samples->count : 0; dict && i-- > 0;) {
        const char *stem = samples->items[i].stem;
        if (!tu_dict_put(dict, stem, strlen(stem), (int64_t)i))
            return NULL;
    }
    return dict;
}

static bool add_twins(tu_old_samples *assigned, const tu_old_samples *samples, size_t first,
                      const char *part)
{
    for (size_t i = first; i < samples->count; i++) {
        tu_old_sample sample = samples->items[i];
        sample.part = part;
        if (strcmp(sample.stem, samples->items[first].stem) != 0)
            break;
        if (!tu_array_push(assigned, sample))
            return false;
    }
    return true;
}

tu_old_samples *tu_voc_lists_assign(const tu_voc_lists *self, const tu_old_samples *samples)
{
    const tu_dict *stems = index_by_stem(samples);
    const tu_samples *lists = stems ? old_lists(self) : NULL;
    bool *is_listed = lists ? tu_alloc(samples->count, sizeof *is_listed) : NULL;
    tu_old_samples *assigned = is_listed ? tu_old_samples_new() : NULL;
    for (size_t i = 0; assigned && i < lists->count; i++) {
        const char *part = part_of_list(self, lists->items[i].key);
        char *text = part ? tu_read_text(lists->items[i].path) : NULL;
        if (part && !text)
            return NULL;
        for (const char *line = NULL; (line = tu_next_line(&text));) {
            const int64_t *index = tu_dict_find(stems, line, strlen(line));
            if (index && !add_twins(assigned, samples, (size_t)*index, part))
                return NULL;
            if (index)
                is_listed[*index] = true;
        }
    }
    for (size_t i = 0; assigned && i < samples->count; i++) {
        const char *stem = samples->items[i].stem;
        tu_old_sample sample = samples->items[i];
        sample.part = TU_UNLISTED;
        if (!is_listed[*tu_dict_find(stems, stem, strlen(stem))] &&
            !tu_array_push(assigned, sample))
            return NULL;
    }
    return assigned;
}

/* Whether a line that cuts across the parts is still true of an old sample. */
static bool is_still_true(const tu_voc_lists *self, const tu_old_sample *old)
{
    const tu_writer *writer = self->writer;
    const int64_t *index = tu_dict_find(writer->stems, old->stem, strlen(old->stem));
    if (!index)
        return old->stays;
    return !tu_dict_find(self->described, old->stem, strlen(old->stem)) &&
           (strcmp(old->part, TU_UNLISTED) == 0 ||
            strcmp(tu_part_name(writer, writer->samples.items[*index].part), old->part) == 0);
}

/* Each stem that the list may have, and whether it keeps its line. */
static tu_dict *verdicts_for(const tu_voc_lists *self, const tu_old_samples *samples,
                             const char *part)
{
    tu_dict *verdicts = tu_dict_new();
    for (int is_own = 0; verdicts && is_own < 2; is_own++) {
        for (size_t i = 0; i < samples->count; i++) {
            const tu_old_sample *old = &samples->items[i];
            if ((part && strcmp(old->part, part) == 0) == is_own &&
                !tu_dict_put(verdicts, old->stem, strlen(old->stem),
                             is_own ? old->stays : is_still_true(self, old)))
                return NULL;
        }
    }
    return verdicts;
}

/* A line that names no sample is dropped only from a list that gets new ones. */
static bool keep_old_lines(tu_voc_lists *self, const tu_sample *list, const tu_dict *verdicts)
{
    TU_SCOPE;
    char *text = verdicts ? tu_read_text(list->path) : NULL;
    tu_classes *kept = text ? tu_classes_new() : NULL;
    const bool gets_lines = tu_classes_find(self->names, list->key) >= 0;
    bool changes = gets_lines;
    for (const char *line = NULL; kept && (line = tu_next_line(&text));) {
        const char *rest = NULL;
        const int64_t *verdict = tu_voc_find_key(verdicts, line, &rest);
        const bool stays = *line && (verdict ? *verdict : !gets_lines && !self->writer->foreign);
        changes |= *line && !stays;
        if (stays && tu_classes_intern(kept, line) < 0)
            return false;
    }
    const tu_classes *lines = kept && changes ? lines_of(self, list->key) : kept;
    for (size_t i = 0; lines && changes && i < kept->list.count; i++) {
        if (!add_line(self, list->key, kept->list.items[i].name))
            return false;
    }
    return lines;
}

static bool write_list(const tu_voc_lists *self, size_t index)
{
    TU_SCOPE;
    const tu_writer *writer = self->writer;
    const char *path = tu_sample_path(writer, FOLDER, self->names->list.items[index].name, "txt");
    const tu_classes *lines = tu_classes_by_name(self->lines.items[index]);
    if (path && lines && lines->list.count == 0 && writer->samples.count > 0)
        return tu_transaction_remove(writer->transaction, path);
    return tu_write_text(writer, path, tu_voc_list_text(lines));
}

/* Without any list, all samples were for training. */
static bool list_unlisted(tu_voc_lists *self, const tu_old_samples *samples)
{
    const tu_writer *writer = self->writer;
    const bool adds_part = !tu_writes_part(writer, "") && !tu_writes_part(writer, "train");
    for (size_t i = 0; adds_part && i < samples->count; i++) {
        if (samples->items[i].stays && !add_line(self, "Main/train", samples->items[i].stem))
            return false;
    }
    return true;
}

static bool extend_trainval(tu_voc_lists *self)
{
    const tu_writer *writer = self->writer;
    for (size_t i = 0; i < writer->samples.count; i++) {
        const tu_new_sample *sample = &writer->samples.items[i];
        if (tu_choice_index("train|val", tu_part_name(writer, sample->part)) >= 0 &&
            !tu_dict_find(self->described, sample->stem, strlen(sample->stem)) &&
            !add_line(self, TRAINVAL, sample->stem))
            return false;
    }
    return true;
}

bool tu_voc_lists_write(tu_voc_lists *self, const tu_old_samples *samples)
{
    const tu_samples *lists = old_lists(self);
    const tu_dict *across = lists ? verdicts_for(self, samples, NULL) : NULL;
    if (!across || !lines_of(self, list_of_part(tu_part_name(self->writer, 0))) ||
        (lists->count == 0 && !list_unlisted(self, samples)) ||
        (tu_samples_find(lists, TRAINVAL) && !extend_trainval(self)))
        return false;
    for (size_t i = 0; i < lists->count; i++) {
        TU_SCOPE;
        const char *part = part_of_list(self, lists->items[i].key);
        if (!keep_old_lines(self, &lists->items[i],
                            part ? verdicts_for(self, samples, part) : across))
            return false;
    }
    for (size_t i = 0; i < self->lines.count; i++) {
        if (!write_list(self, i))
            return false;
    }
    return true;
}

const tu_text *tu_voc_list_text(const tu_classes *lines)
{
    tu_text *text = lines ? tu_text_new() : NULL;
    for (size_t i = 0; text && i < lines->list.count; i++)
        tu_text_printf(text, "%s\n", lines->list.items[i].name);
    return text;
}
