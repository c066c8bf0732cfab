#include "dataset/yolo/members.h"

#include <inttypes.h>
#include <string.h>

#include "core/element.h"
#include "dataset/attributes.h"
#include "dataset/yolo/carried.h"
#include "io/unicode.h"
#include "op/cast.h"

/* Unless it is told otherwise, Ultralytics reads any picture up to RGBA as RGB. */
enum { RGB = 3, RGBA = 4 };

struct tu_yolo_members {
    tu_text *texts;  /* Each different dataset_attributes, and a zero byte. */
    tu_dict *places; /* Of those among the forms. */
    TU_ARRAY(tu_yolo_form) forms;
    TU_ARRAY(int64_t) flip_index;
    bool has_several_flips;
    tu_losses *losses;
    int64_t least_channels; /* Of the pictures; 0 while none is known. */
    int64_t most_channels;
};

tu_yolo_members *tu_yolo_members_new(tu_losses *losses)
{
    tu_yolo_members *self = tu_alloc(1, sizeof *self);
    if (!self)
        return NULL;
    *self = (tu_yolo_members){tu_text_new(), tu_dict_new(), .losses = losses};
    return self->texts && self->places && tu_array_scoped(&self->forms) &&
                   tu_array_scoped(&self->flip_index)
               ? self
               : NULL;
}

static const tu_tree *parse_carried_yaml(const tu_tree *attributes)
{
    const char *text = tu_tree_text(tu_tree_get(attributes, "yolo"), "yaml");
    const tu_tree *yaml = tu_tree_from_yaml_text(text ? text : "{}");
    return !yaml || yaml->kind == TU_TREE_MAP ? yaml : tu_fail_null("its yaml is no map");
}

static bool note_attributes(tu_yolo_members *self, const tu_record *record, tu_yolo_form *source)
{
    const tu_tensor *field = tu_record_get(record, TU_DATASET_ATTRIBUTES);
    const tu_bytes text = field && field->dtype == TU_TEXT && field->count > 0
                              ? tu_text_at(field, 0)
                              : tu_string_bytes("");
    const int64_t *place = tu_dict_find(self->places, text.data, text.size);
    const tu_tree *attributes = NULL;
    if (place) {
        *source = self->forms.items[*place];
        return true;
    }
    if (!tu_attributes_at(record, TU_DATASET_ATTRIBUTES, 0, &attributes))
        return false;
    if (!tu_yolo_read_form(tu_tree_get(attributes, "yolo"), source) ||
        !parse_carried_yaml(attributes))
        return tu_fail_in(TU_DATASET_ATTRIBUTES);
    if (!attributes)
        return true;
    tu_text_add(self->texts, text.data, text.size);
    tu_text_add(self->texts, "", 1);
    return tu_dict_put(self->places, text.data, text.size, (int64_t)self->forms.count) &&
           tu_array_push(&self->forms, *source);
}

static bool has_any_keypoint(const tu_tensor *points, int64_t row)
{
    const float *first = (const float *)points->data + 3 * row * points->shape.dim[1];
    for (int64_t k = 0; k < points->shape.dim[1]; k++) {
        if (first[3 * k + 2] != 0)
            return true;
    }
    return false;
}

static bool note_flips(tu_yolo_members *self, const tu_record *record)
{
    const tu_tensor *points = tu_record_get(record, "keypoints");
    tu_tensor *given = tu_record_get(record, TU_FLIP_INDEX);
    if (!points || !given || points->count == 0)
        return true;
    const int64_t *dim = points->shape.dim;
    const tu_tensor *index = tu_convert_exactly(given, TU_I64);
    if (!index || !tu_shape_equal(&index->shape, TU_SHAPE(dim[0], dim[1])))
        return tu_fail(TU_FLIP_INDEX " must have a whole number for each keypoint");
    for (int64_t i = 0; i < dim[0]; i++) {
        const int64_t *row = (const int64_t *)index->data + i * dim[1];
        const bool is_first = self->flip_index.count == 0;
        if (!has_any_keypoint(points, i))
            continue;
        for (int64_t k = 0; k < dim[1]; k++) {
            if (row[k] < 0 || row[k] >= dim[1])
                return tu_fail(TU_FLIP_INDEX " names keypoint %" PRId64 ", which is not there",
                               row[k]);
            if (is_first && !tu_array_push(&self->flip_index, row[k]))
                return false;
            self->has_several_flips |=
                (size_t)k >= self->flip_index.count || self->flip_index.items[k] != row[k];
        }
    }
    return true;
}

bool tu_yolo_members_note(tu_yolo_members *self, const tu_item *item, tu_yolo_form *source)
{
    TU_SCOPE;
    if (item->channels > 0 && (self->least_channels == 0 || item->channels < self->least_channels))
        self->least_channels = item->channels;
    self->most_channels = tu_max(self->most_channels, item->channels);
    return note_attributes(self, item->record, source) && note_flips(self, item->record);
}

/* The members so far. Of those with one name, the first counts. */
typedef struct {
    const tu_yolo_form *form;
    const tu_classes *classes;
    TU_ARRAY(const tu_tree *) members;
    tu_dict *names;
    const tu_tree **keypoint_names; /* Of each class. */
    bool has_no_flip;
    bool keeps_channels; /* Pictures stay that the records' own `channels` does not tell of. */
} joining;

static bool has_member(const joining *self, const char *name)
{
    return tu_dict_find(self->names, name, strlen(name));
}

static bool add_member(joining *self, const tu_tree *member)
{
    return member && (has_member(self, member->name) ||
                      (tu_dict_put(self->names, member->name, strlen(member->name), 0) &&
                       tu_array_push(&self->members, member)));
}

static bool add_from_text(joining *self, const char *text)
{
    const tu_tree *map = text ? tu_tree_from_yaml_text(text) : NULL;
    return map && add_member(self, map + 1);
}

static bool add_task(joining *self)
{
    return add_from_text(self, tu_sprintf("task: %s", tu_yolo_task_name(self->form->task)));
}

/* A member that would no longer be true is put right or left out. */
static bool add_other(joining *self, const tu_tree *member)
{
    const int64_t keypoints = self->form->keypoints.count;
    if (strcmp(member->name, "task") == 0 && tu_choice_index(TU_YOLO_TASKS, member->text) >= 0)
        return add_task(self);
    if (strcmp(member->name, "flip_idx") == 0 &&
        (self->has_no_flip || keypoints == 0 || (int64_t)member->count != keypoints))
        return true;
    if (strcmp(member->name, "kpt_names") == 0 && keypoints == 0)
        return true;
    return !tu_yolo_is_other_member(member) || add_member(self, member);
}

static void add_keypoint_names(joining *self, const char *class_name, const tu_tree *list)
{
    const int64_t number = tu_classes_find(self->classes, class_name);
    if (number >= 0 && list && list->count > 0 &&
        (int64_t)list->count == self->form->keypoints.count && !self->keypoint_names[number])
        self->keypoint_names[number] = list;
}

static bool add_from_file(joining *self, const tu_yolo_description *now)
{
    const size_t count = now->described ? now->described->list.count : 0;
    const tu_tree **lists = tu_alloc(count, sizeof(const tu_tree *));
    if (!lists)
        return false;
    const bool has_names = tu_yolo_keypoint_names(now->yaml, lists, count);
    for (size_t i = 0; i < count; i++)
        add_keypoint_names(self, now->described->list.items[i].name, lists[i]);
    TU_EACH_CHILD(member, now->yaml)
    {
        if (!(has_names && strcmp(member->name, "kpt_names") == 0) && !add_other(self, member))
            return false;
    }
    return true;
}

static bool add_flip_index(joining *self, const tu_yolo_members *run)
{
    tu_text *text = tu_text_new();
    if (!text || run->flip_index.count == 0 || self->has_no_flip ||
        self->form->task != TU_YOLO_POSE)
        return text;
    for (size_t i = 0; i < run->flip_index.count; i++)
        tu_text_printf(text, "%s%" PRId64, i ? ", " : "flip_idx: [", run->flip_index.items[i]);
    tu_text_add(text, "]", 1);
    return add_from_text(self, tu_text_string(text));
}

static bool add_from_attributes(joining *self, const char *json)
{
    const tu_tree *attributes = tu_tree_from_json(tu_string_bytes(json));
    const tu_tree *yaml = attributes ? parse_carried_yaml(attributes) : NULL;
    const tu_tree *classes = tu_tree_get(attributes, "classes");
    TU_EACH_CHILD(each, classes)
    {
        add_keypoint_names(self, each->name, tu_tree_get(each, "keypoints"));
    }
    TU_EACH_CHILD(member, yaml)
    {
        if (!(self->keeps_channels && strcmp(member->name, "channels") == 0) &&
            !add_other(self, member))
            return false;
    }
    return yaml;
}

static bool add_from_run(joining *self, const tu_yolo_members *run)
{
    const char *texts = tu_text_string(run->texts);
    if (!texts || !add_flip_index(self, run))
        return false;
    for (size_t at = 0; at < run->texts->length; at += strlen(texts + at) + 1) {
        if (!add_from_attributes(self, texts + at))
            return false;
    }
    return true;
}

/* Polygons alone do not tell segment from obb, nor a last number what it is. */
static bool add_form(joining *self)
{
    const tu_yolo_form *form = self->form;
    const char *columns = !form->has_tracks ? "score" : form->has_scores ? "score, track" : "track";
    return (!tu_yolo_has_outlines(form->task) || add_task(self)) &&
           (form->task != TU_YOLO_POSE ||
            add_from_text(self, tu_sprintf("kpt_shape: [%" PRId64 ", %" PRId64 "]",
                                           form->keypoints.count, form->keypoints.numbers))) &&
           (!(form->has_scores || form->has_tracks) ||
            add_from_text(self, tu_sprintf("extra_columns: [%s]", columns)));
}

/* What `channels` must say of the run's pictures, where it said `stated`; 0 if nothing is true. */
static int64_t true_channels(const tu_yolo_members *run, int64_t stated)
{
    const bool are_alike = run->least_channels == run->most_channels;
    if (run->most_channels <= RGBA && (stated == RGB || !are_alike))
        return RGB;
    return are_alike ? run->most_channels : 0;
}

static int64_t stated_channels(const tu_tree *member)
{
    int64_t count = 0;
    return member && tu_parse_int(member->text, &count) ? count : RGB;
}

/* `kept` is the member that tells of the pictures that stay in the dataset, or NULL. */
static bool settle_channels(joining *self, const tu_yolo_members *run, const tu_tree *kept)
{
    size_t at = 0;
    while (at < self->members.count && strcmp(self->members.items[at]->name, "channels") != 0)
        at++;
    const bool is_stated = at < self->members.count;
    const int64_t stated = stated_channels(is_stated ? self->members.items[at] : NULL);
    int64_t channels = true_channels(run, stated);
    if (run->most_channels == 0 || channels == stated)
        return true;
    if (kept && tu_max(stated, run->most_channels) > RGBA)
        return tu_fail("pictures of %" PRId64 " channels would stay beside new ones of %" PRId64
                       "; write to another folder",
                       stated,
                       run->least_channels == stated ? run->most_channels : run->least_channels);
    if (channels == 0)
        return tu_fail("the pictures have from %" PRId64 " to %" PRId64
                       " channels, but Ultralytics "
                       "needs them alike; write each kind to a folder of its own",
                       run->least_channels, run->most_channels);
    channels = kept ? RGB : channels;
    const char *text = tu_sprintf("channels: %" PRId64, channels);
    const tu_tree *map = text ? tu_tree_from_yaml_text(text) : NULL;
    if (map && is_stated)
        self->members.items[at] = map + 1;
    return map && (is_stated || channels == RGB || add_member(self, map + 1));
}

static bool check_names(const tu_classes *classes)
{
    for (size_t i = 0; i < classes->list.count; i++) {
        if (!*classes->list.items[i].name)
            return tu_fail("class %zu has an empty name, which would be read back as its number",
                           i);
    }
    return true;
}

/* That of the YAML file which is there would have no other copy. */
static void lose_flip_index(const tu_yolo_members *self, const tu_yolo_description *now)
{
    static const tu_loss loss = {"",
                                 " is left out, as the objects pair their keypoints in different "
                                 "ways; Ultralytics then flips none",
                                 "remove " TU_FLIP_INDEX " first by tfield --drop"};
    const char *home = tu_tree_get(now->yaml, "flip_idx") ? now->path : NULL;
    tu_lose(self->losses, &loss, home, "flip_idx");
    tu_note_replaced(self->losses, home);
}

bool tu_yolo_members_settle(const tu_yolo_members *self, const tu_yolo_form *form,
                            bool replaces_all, tu_yolo_description *now)
{
    const size_t count = now->classes->list.count;
    joining *all = tu_alloc(1, sizeof *all);
    if (!all || !check_names(now->classes))
        return false;
    *all = (joining){form,
                     now->classes,
                     .names = tu_dict_new(),
                     .keypoint_names = tu_alloc(count, sizeof(const tu_tree *)),
                     .has_no_flip = self->has_several_flips,
                     .keeps_channels = !replaces_all && now->yaml};
    if (all->has_no_flip && form->task == TU_YOLO_POSE)
        lose_flip_index(self, now);
    if (!all->names || !all->keypoint_names || !tu_array_scoped(&all->members) || !add_form(all) ||
        (replaces_all && !add_from_run(all, self)) || !add_from_file(all, now) ||
        (!replaces_all && !add_from_run(all, self)) ||
        !settle_channels(all, self, replaces_all ? NULL : tu_tree_get(now->yaml, "channels")))
        return false;
    const tu_tree *names = tu_yolo_numbered_map("kpt_names", all->keypoint_names, count);
    if (!names || (names->count > 0 && !add_member(all, names)))
        return false;
    now->members = all->members.items;
    now->member_count = all->members.count;
    return true;
}
