/* Label Studio's own JSON export: a list of tasks, whose regions are in percent of the size. */
#include <stdlib.h>
#include <string.h>

#include "dataset/coco/files.h"
#include "dataset/drawings/drawings.h"
#include "io/text_file.h"
#include "io/unicode.h"
#include "syntax/json_scan.h"

#define PLACE_MEMBERS "x|y|width|height|rotation|points|closed"

enum { MOST_LOOKS = 8, UPLOAD_MARK_LENGTH = 8 };

static bool starts_like_export(const char *text)
{
    if (!text || tu_json_opening(tu_string_bytes(text)) != TU_JSON_LIST)
        return false;
    return (tu_json_member(text, "result") &&
            (tu_json_member(text, "annotations") || tu_json_member(text, "completions"))) ||
           (tu_json_member(text, "annotation_id") && tu_json_member(text, "annotator"));
}

static bool is_export(const char *path)
{
    TU_SCOPE;
    return starts_like_export(tu_read_head(path));
}

/* The next among a folder's first few JSON files, from that position on. */
static const char *next_export(const tu_dataset *dataset, size_t *position)
{
    for (int looks = 0; *position < dataset->entries->count && looks < MOST_LOOKS;) {
        const char *name = dataset->entries->items[(*position)++].name;
        const char *path =
            tu_has_extension(name, "json") ? tu_join_path(dataset->source, name) : NULL;
        if (is_export(path))
            return path;
        looks += path != NULL;
    }
    return NULL;
}

static bool matches(const tu_dataset *dataset, tu_bytes head)
{
    if (dataset->entries)
        return next_export(dataset, &(size_t){0});
    head.size = (size_t)tu_min((int64_t)head.size, TU_HEAD_SIZE);
    return starts_like_export(tu_plain_text(head));
}

static const char *find_export(const tu_dataset *dataset)
{
    if (!dataset->entries)
        return dataset->source;
    size_t position = 0;
    const char *path = next_export(dataset, &position);
    if (!path || next_export(dataset, &position))
        return tu_fail_null("%s has %s export of Label Studio; name the JSON file", dataset->source,
                            path ? "more than one" : "no");
    return path;
}

static const char *picture_name(const tu_tree *data)
{
    TU_EACH_CHILD(member, data)
    {
        const char *path = member->kind == TU_TREE_STRING ? tu_path_in_address(member->text) : NULL;
        if (path && tu_has_extension(path, TU_PICTURE_EXTENSIONS))
            return path;
    }
    return tu_fail_null("its data names no picture");
}

/* By the longest tail of its path that is in either folder. A picture may still be as it was before
 * it was uploaded, and got a mark before its name. */
static tu_sample find_picture(const tu_dataset *dataset, const char *name)
{
    static const char *const guesses[] = {".", "images", NULL};
    const char *export = ((const tu_drawings *)dataset->state)->path;
    const char *base = tu_base_name(name);
    const bool is_marked =
        strspn(base, "0123456789abcdef") == UPLOAD_MARK_LENGTH && base[UPLOAD_MARK_LENGTH] == '-';
    const char *beside = tu_picture_folder(dataset, export, guesses, NULL);
    const char *near = tu_longest_tail_in(beside, name);
    const char *below =
        dataset->options->images ? NULL : tu_longest_tail_in(tu_join_path(beside, "images"), name);
    const char *tail = below && (!near || strlen(below) > strlen(near)) ? below : near;
    const char *const names[] = {tail && !tu_is_file(tu_join_path(beside, name)) ? tail : name,
                                 is_marked ? base + UPLOAD_MARK_LENGTH + 1 : base};
    tu_sample first = {0};
    for (size_t i = 0; i < TU_COUNT(names); i++) {
        const char *folder = tu_picture_folder(dataset, export, guesses, names[i]);
        const tu_sample sample = {tu_key_of_picture(names[i]),
                                  folder ? tu_locate_picture(folder, names[i]) : NULL};
        if (!sample.path || tu_is_file(sample.path))
            return sample;
        first = i == 0 ? sample : first;
    }
    return first;
}

/* The one that counts, of those that were not skipped. */
static const tu_tree *annotation_of(const tu_tree *task)
{
    const tu_tree *all = tu_tree_get(task, "annotations");
    all = all ? all : tu_tree_get(task, "completions");
    const tu_tree *last = NULL;
    size_t count = 0;
    TU_EACH_CHILD(annotation, all)
    {
        const char *is_skipped = tu_tree_text(annotation, "was_cancelled");
        const char *is_truth = tu_tree_text(annotation, "ground_truth");
        if (is_skipped && *is_skipped == '1')
            continue;
        if (is_truth && *is_truth == '1')
            return annotation;
        last = annotation;
        count++;
    }
    if (count != 1)
        return tu_fail_null(count ? "it has several annotations, and none is the ground truth"
                                  : "nobody has annotated it");
    return last;
}

static bool read_percent(const tu_drawing *drawing, const tu_tree *number, int axis, double *pixels)
{
    if (!tu_tree_real(number, "a coordinate", pixels))
        return false;
    *pixels = *pixels * (double)(axis ? drawing->height : drawing->width) / 100;
    return true;
}

static bool read_polygon(const tu_drawing *drawing, const tu_tree *points, tu_figure *figure)
{
    double *corners = tu_alloc(2 * points->count, sizeof *corners);
    if (!corners)
        return false;
    figure->polygon = (tu_polygon){corners, points->count};
    TU_EACH_CHILD(point, points)
    {
        if (point->span != 3 || !read_percent(drawing, point + 1, 0, corners++) ||
            !read_percent(drawing, point + 2, 1, corners++))
            return tu_fail("a polygon's point is not an x and a y");
    }
    return points->count > 0 || tu_fail("a polygon has no points");
}

static bool read_rectangle(const tu_drawing *drawing, const tu_tree *value, tu_figure *figure)
{
    static const char *const names[] = {"x", "y", "width", "height"};
    double *box = figure->box;
    for (int i = 0; i < 4; i++) {
        if (!read_percent(drawing, tu_tree_get(value, names[i]), i % 2, &box[i]))
            return false;
        box[i] += i < 2 ? 0 : box[i - 2];
    }
    const tu_tree *rotation = tu_tree_get(value, "rotation");
    double degrees = 0;
    return (!rotation || tu_tree_real(rotation, "rotation", &degrees)) &&
           tu_turn_figure(figure, degrees, box[0], box[1]);
}

static bool add_region(tu_drawings *self, tu_drawing *drawing, const tu_tree *result)
{
    const tu_tree *value = tu_tree_get(result, "value");
    const tu_tree *points = tu_tree_get(value, "points");
    if (!points && !tu_tree_get(value, "height"))
        return tu_fail("only rectangles and polygons are read from this file; export keypoints as "
                       "COCO, and brushes as PNG for --mask-dir");
    if (!tu_tree_int(tu_tree_get(result, "original_height"), "original_height", &drawing->height) ||
        !tu_tree_int(tu_tree_get(result, "original_width"), "original_width", &drawing->width))
        return false;
    tu_figure figure = {0};
    return (points ? read_polygon(drawing, points, &figure)
                   : read_rectangle(drawing, value, &figure)) &&
           tu_add_figure(self, &figure);
}

/* What a result says, under the name of the control that it came from. */
static bool carry(tu_text **members, const tu_tree *result, const tu_tree *said)
{
    const char *name = tu_tree_text(result, "from_name");
    tu_text *json = tu_start_member(members, name ? name : said->name);
    if (json)
        tu_tree_print_json(json, said);
    return json;
}

static bool describe_region(tu_figure *figure, const tu_tree *result)
{
    const tu_tree *value = tu_tree_get(result, "value");
    TU_EACH_CHILD(said, value)
    {
        const bool is_class =
            tu_is_any_of(said->name, "rectanglelabels|polygonlabels|labels") && !figure->class;
        if (is_class && said->count > 0)
            figure->class = said[1].text;
        if ((!is_class || said->count > 1) && !tu_is_any_of(said->name, PLACE_MEMBERS) &&
            !carry(&figure->members, result, said))
            return false;
    }
    return true;
}

static bool describe_picture(tu_drawings *self, tu_drawing *drawing, const tu_tree *result)
{
    const tu_tree *value = tu_tree_get(result, "value");
    const tu_tree *choices = tu_tree_get(value, "choices");
    TU_EACH_CHILD(choice, choices)
    {
        if (!tu_add_tag(self, choice->text))
            return false;
    }
    return choices || !value ||
           carry(&drawing->members, result, value->count == 1 ? value + 1 : value);
}

static bool carry_relations(tu_drawing *drawing, const tu_tree *results)
{
    tu_text *json = NULL;
    TU_EACH_CHILD(result, results)
    {
        if (tu_tree_get(result, "value"))
            continue;
        const bool is_first = !json;
        json = is_first ? tu_start_member(&drawing->members, "relations") : json;
        if (!json)
            return false;
        tu_text_add(json, is_first ? "[" : ",", 1);
        tu_tree_print_json(json, result);
    }
    if (json)
        tu_text_add(json, "]", 1);
    return true;
}

/* Results with one id speak of one region, and each repeats its place. */
static bool add_results(tu_drawings *self, tu_drawing *drawing, const tu_tree *annotation)
{
    const tu_tree *results = tu_tree_get(annotation, "result");
    tu_dict *regions = tu_dict_new();
    if (!regions)
        return false;
    TU_EACH_CHILD(result, results)
    {
        const tu_tree *value = tu_tree_get(result, "value");
        if (!tu_tree_get(value, "x") && !tu_tree_get(value, "points") &&
            !tu_tree_get(value, "rle")) {
            if (!describe_picture(self, drawing, result))
                return false;
            continue;
        }
        const char *id = tu_tree_text(result, "id");
        const int64_t *known = id ? tu_dict_find(regions, id, strlen(id)) : NULL;
        const int64_t index = known ? *known : drawing->figures.end;
        if ((!known && !add_region(self, drawing, result)) ||
            (id && !tu_dict_put(regions, id, strlen(id), index)) ||
            !describe_region(&self->figures.items[index], result))
            return false;
    }
    return carry_relations(drawing, results);
}

static bool add_task(tu_dataset *dataset, const tu_tree *task)
{
    tu_drawings *self = dataset->state;
    const char *place = tu_sprintf("item %zu", self->drawings.count + 1);
    if (tu_tree_get(task, "annotation_id") && !tu_tree_get(task, "data"))
        return tu_fail("%s is Label Studio's JSON-MIN; export as JSON, COCO or YOLO", self->path);
    const char *name = place ? picture_name(tu_tree_get(task, "data")) : NULL;
    if (!name)
        return place && tu_fail_in("%s: %s", self->path, place);
    tu_drawing *drawing = tu_add_drawing(dataset, find_picture(dataset, name));
    const tu_tree *annotation = drawing ? annotation_of(task) : NULL;
    return drawing && ((annotation && add_results(self, drawing, annotation)) ||
                       tu_spoil_drawing(self, place));
}

static bool open_export(tu_dataset *dataset)
{
    const tu_drawings *self = tu_drawings_open(dataset, find_export(dataset));
    tu_input *input = self ? tu_dataset_input(dataset, self->path, NULL) : NULL;
    if (!input)
        return false;
    input = tu_utf8_input(input);
    const tu_tensor *bytes = input ? tu_input_take_rest(input) : NULL;
    const tu_tree *tasks = bytes ? tu_tree_from_json(tu_tensor_bytes(bytes)) : NULL;
    if (!tasks)
        return tu_fail_in("%s", self->path);
    if (tasks->kind != TU_TREE_LIST)
        return tu_fail("%s is no list of tasks", self->path);
    TU_EACH_CHILD(task, tasks)
    {
        if (!add_task(dataset, task))
            return false;
    }
    return tu_drawings_finish(dataset);
}

const tu_dataset_kind tu_label_studio_kind = {.matches = matches,
                                              .open = open_export,
                                              .load = tu_drawings_load,
                                              .has_masks = true,
                                              .takes_image_folder = true};
