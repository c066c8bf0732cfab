/* YOLO, by Ultralytics' rules: it refuses a picture if any of its numbers is outside 0 to 1. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "core/log.h"
#include "dataset/writer.h"
#include "dataset/yolo.h"

typedef struct {
    const char *yaml_path;
    int64_t keypoints; /* For each object; -1 until one has been seen. */
    int64_t crowds;
    int64_t outside;
    int64_t clipped;
    int64_t hidden_points;
} yolo_writer;

/* What is there already; NULL if nothing is. */
static bool read_old_yaml(const yolo_writer *self, const tu_tree **yaml, const tu_classes **classes)
{
    const bool exists = tu_is_file(self->yaml_path);
    *yaml = exists ? tu_tree_from_yaml(self->yaml_path) : NULL;
    *classes = *yaml ? tu_classes_from_yaml(tu_tree_get(*yaml, "names")) : NULL;
    return !exists || *classes || (*yaml && tu_fail_in("%s", self->yaml_path));
}

/* The label files of the other parts must keep their meaning, so their classes come first. */
static bool open_yolo(tu_writer *writer)
{
    const char *split = writer->options->split;
    yolo_writer *self = tu_alloc(1, sizeof *self);
    if (!self)
        return false;
    writer->state = self;
    self->keypoints = -1;
    self->yaml_path = tu_join_path(writer->options->path, "data.yaml");
    if (!self->yaml_path || !split)
        return self->yaml_path;
    if (tu_is_any_of(split, "names|nc|path|kpt_shape|flip_idx|download"))
        return tu_fail_usage("a part of a YOLO dataset cannot be named %s", split);
    const tu_tree *yaml = NULL;
    const tu_classes *classes = NULL;
    if (!read_old_yaml(self, &yaml, &classes))
        return false;
    const char *train = tu_tree_text(yaml, "train");
    if (train && strcmp(train, "images") == 0)
        return tu_fail("%s is a dataset without parts, so none can be added",
                       writer->options->path);
    return !classes || tu_classes_merge(writer->classes, classes, NULL);
}

/* Ten decimals bring every pixel coordinate back. */
static void add_fraction(tu_text *line, double value)
{
    tu_text_printf(line, " %.10f", value);
    while (!line->failed && line->data[line->length - 1] == '0')
        line->length--;
    if (!line->failed && line->data[line->length - 1] == '.')
        line->length--;
}

static void add_keypoints(yolo_writer *self, tu_text *line, const tu_item *item, int64_t row)
{
    const tu_tensor *all = tu_record_get(item->record, "keypoints");
    for (int64_t k = 0; all && k < self->keypoints; k++) {
        const float *point = (const float *)all->data + 3 * (row * self->keypoints + k);
        const double x = (double)point[0] / (double)item->width;
        const double y = (double)point[1] / (double)item->height;
        const bool is_inside = x >= 0 && x <= 1 && y >= 0 && y <= 1;
        self->hidden_points += !is_inside && point[2] != 0;
        add_fraction(line, is_inside ? x : 0);
        add_fraction(line, is_inside ? y : 0);
        tu_text_printf(line, " %g", is_inside ? point[2] : 0);
    }
}

static void add_object(yolo_writer *self, tu_text *lines, const tu_item *item, int64_t row)
{
    double edges[4];
    bool is_outside = false;
    bool is_clipped = false;
    for (int i = 0; i < 4; i++) {
        const double edge = item->boxes[4 * row + i] / (double)(i % 2 ? item->height : item->width);
        edges[i] = fmin(fmax(edge, 0), 1);
        is_clipped |= edges[i] != edge;
    }
    for (int axis = 0; axis < 2; axis++) {
        const float *box = item->boxes + 4 * row + axis;
        const float extent = (float)(axis ? item->height : item->width);
        /* A box of no size may lie on the picture's edge; another must reach inside. */
        is_outside |=
            box[0] == box[2] ? box[0] < 0 || box[0] > extent : edges[axis + 2] <= edges[axis];
    }
    const bool is_crowd = tu_item_flag(item, "crowd", row);
    self->crowds += is_crowd;
    self->outside += !is_crowd && is_outside;
    if (is_crowd || is_outside)
        return;
    self->clipped += is_clipped;
    tu_text_printf(lines, "%" PRId64, item->labels[row]);
    add_fraction(lines, (edges[0] + edges[2]) / 2);
    add_fraction(lines, (edges[1] + edges[3]) / 2);
    add_fraction(lines, edges[2] - edges[0]);
    add_fraction(lines, edges[3] - edges[1]);
    add_keypoints(self, lines, item, row);
    tu_text_add(lines, "\n", 1);
}

static bool put(tu_writer *writer, const tu_item *item)
{
    yolo_writer *self = writer->state;
    const tu_tensor *points = tu_record_get(item->record, "keypoints");
    const int64_t each = points ? points->shape.dim[1] : 0;
    if (item->count > 0 && self->keypoints >= 0 && each != self->keypoints)
        return tu_fail("its objects have %" PRId64 " keypoints, but earlier ones %" PRId64, each,
                       self->keypoints);
    if (item->count > 0)
        self->keypoints = each;
    tu_text *lines = tu_text_new();
    for (int64_t i = 0; lines && i < item->count; i++)
        add_object(self, lines, item, i);
    return lines && tu_write_pictures(writer, item, "images", "masks", true) &&
           tu_write_text(tu_item_path(writer, "labels", true, item->key, "txt"), lines);
}

/* In double quotes, with escapes for what YAML forbids or takes for a line break. */
static void add_quoted(tu_text *yaml, const char *text)
{
    tu_text_add(yaml, "\"", 1);
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        const bool is_separator =
            at[0] == 0xE2 && at[1] == 0x80 && (at[2] == 0xA8 || at[2] == 0xA9);
        if (*at < ' ' || *at == 0x7F || (at[0] == 0xC2 && at[1] < 0xA0)) {
            at += *at == 0xC2;
            tu_text_printf(yaml, "\\x%02x", *at);
        } else if (is_separator || (at[0] == 0xEF && at[1] == 0xBF && at[2] >= 0xBE)) {
            tu_text_printf(yaml, "\\u%04x",
                           (at[0] & 0xF) << 12 | (at[1] & 0x3F) << 6 | (at[2] & 0x3F));
            at += 2;
        } else {
            tu_text_printf(yaml, *at == '"' || *at == '\\' ? "\\%c" : "%c", *at);
        }
    }
    tu_text_add(yaml, "\"", 1);
}

static void add_node(tu_text *yaml, const tu_tree *node)
{
    int64_t number = 0;
    if (node->kind == TU_TREE_NULL || tu_parse_int(node->text, &number)) {
        tu_text_printf(yaml, "%s", node->kind == TU_TREE_NULL ? "null" : node->text);
    } else if (node->kind == TU_TREE_STRING) {
        add_quoted(yaml, node->text);
    } else {
        tu_text_add(yaml, node->kind == TU_TREE_MAP ? "{" : "[", 1);
        TU_EACH_CHILD(child, node)
        {
            tu_text_printf(yaml, "%s", child == node + 1 ? "" : ", ");
            if (node->kind == TU_TREE_MAP) {
                add_quoted(yaml, child->name);
                tu_text_add(yaml, ": ", 2);
            }
            add_node(yaml, child);
        }
        tu_text_add(yaml, node->kind == TU_TREE_MAP ? "}" : "]", 1);
    }
}

static void add_member(tu_text *yaml, const char *name, const tu_tree *value)
{
    if (tu_choice_index(TU_YOLO_SPLITS, name) >= 0)
        tu_text_printf(yaml, "%s", name);
    else
        add_quoted(yaml, name);
    tu_text_add(yaml, ": ", 2);
    add_node(yaml, value);
    tu_text_add(yaml, "\n", 1);
}

/* Both train and val must be there. Until one is written, it names the pictures of another. */
static bool add_parts(const tu_writer *writer, const tu_tree *old, tu_text *yaml)
{
    static const char *const required[] = {"train", "val"};
    const yolo_writer *self = writer->state;
    const char *split = writer->options->split;
    const tu_tree own = {.kind = TU_TREE_STRING, .text = tu_join_path("images", split)};
    if (!own.text)
        return false;
    for (size_t i = 0; i < TU_COUNT(required); i++) {
        const tu_tree *earlier = tu_tree_get(old, required[i]);
        const bool is_own = tu_choice_index(i == 0 ? "train" : "val|valid", split) >= 0;
        add_member(yaml, required[i], earlier && !is_own ? earlier : &own);
    }
    if (tu_choice_index("train|val", split) < 0)
        add_member(yaml, split, &own);
    TU_EACH_CHILD(member, old)
    {
        if (tu_choice_index("train|val|names|nc", member->name) < 0 &&
            strcmp(member->name, split) != 0 &&
            (self->keypoints <= 0 || strcmp(member->name, "kpt_shape") != 0))
            add_member(yaml, member->name, member);
    }
    return true;
}

/* Whether every key starts with the name of a part, as those of tread do. The files tell, so that
 * all jobs that share the folder agree. */
static bool has_parts(const tu_entries *labels)
{
    for (size_t i = 0; i < labels->count; i++) {
        const tu_entry *entry = &labels->items[i];
        if (entry->is_folder ? tu_choice_index(TU_YOLO_SPLITS, entry->name) < 0
                             : tu_has_extension(entry->name, "txt"))
            return false;
    }
    return tu_entry_named(labels, "train");
}

/* Parts stay apart even without --split, or training would see the pictures for validation. */
static bool add_whole(const tu_writer *writer, tu_text *yaml)
{
    const tu_entries *labels = tu_list_folder(tu_join_path(writer->options->path, "labels"));
    if (!labels || !has_parts(labels)) {
        tu_text_printf(yaml, "train: \"images\"\nval: \"images\"\n");
        return labels;
    }
    const char *val = tu_entry_named(labels, "val|valid");
    tu_text_printf(yaml, "val: \"images/%s\"\n", val ? val : "train");
    for (size_t i = 0; i < labels->count; i++) {
        const char *name = labels->items[i].name;
        if (labels->items[i].is_folder && name != val)
            tu_text_printf(yaml, "%s: \"images/%s\"\n", name, name);
    }
    return true;
}

/* Another writer may have added classes meanwhile, which is harmless if they come last. */
static bool reconcile(const tu_writer *writer, const tu_classes *old)
{
    const yolo_writer *self = writer->state;
    for (size_t i = 0; old && i < old->list.count && i < writer->classes->list.count; i++) {
        if (strcmp(old->list.items[i].name, writer->classes->list.items[i].name) != 0) {
            tu_warn("%s named other classes, so any label files from before are now wrong",
                    self->yaml_path);
            return true;
        }
    }
    return !old || tu_classes_merge(writer->classes, old, NULL);
}

static void report(const yolo_writer *self)
{
    if (self->crowds > 0)
        tu_warn("yolo cannot hold crowds: %" PRId64 " boxes were left out", self->crowds);
    if (self->outside > 0)
        tu_warn("%" PRId64 " boxes were left out, being outside their pictures or of negative size",
                self->outside);
    if (self->clipped > 0)
        tu_warn("%" PRId64 " boxes were clipped to their pictures", self->clipped);
    if (self->hidden_points > 0)
        tu_warn("%" PRId64 " keypoints outside their pictures were left out", self->hidden_points);
}

static bool finish(tu_writer *writer)
{
    const yolo_writer *self = writer->state;
    const bool is_part = writer->options->split;
    const tu_tree *old = NULL;
    const tu_classes *old_classes = NULL;
    tu_text *yaml = tu_text_new();
    if (!yaml || !tu_make_item_folder(writer, "images", true) ||
        !tu_make_item_folder(writer, "labels", true) || !tu_lock_dataset(writer) ||
        (!read_old_yaml(self, &old, &old_classes) && is_part) || !reconcile(writer, old_classes) ||
        !(is_part ? add_parts(writer, old, yaml) : add_whole(writer, yaml)))
        return false;
    if (self->keypoints > 0)
        tu_text_printf(yaml, "kpt_shape: [%" PRId64 ", 3]\n", self->keypoints);
    const size_t count = writer->classes->list.count;
    tu_text_printf(yaml, "nc: %zu\nnames:%s\n", count, count ? "" : " []");
    for (size_t i = 0; i < count; i++) {
        tu_text_printf(yaml, "  %zu: ", i);
        add_quoted(yaml, writer->classes->list.items[i].name);
        tu_text_add(yaml, "\n", 1);
    }
    report(self);
    return tu_write_text(self->yaml_path, yaml);
}

const tu_writer_kind tu_yolo_writer = {
    .name = "yolo", .fields = "crowd|keypoints", .open = open_yolo, .put = put, .finish = finish};
