/* CVAT's own export, "CVAT for images": one XML file, with the figures of each picture. */
#include <inttypes.h>
#include <string.h>

#include "dataset/drawings/drawings.h"
#include "io/text_file.h"
#include "io/unicode.h"
#include "syntax/json_string.h"

#define USUAL_NAME "annotations.xml"

enum { HEAD_SIZE = 512 };

typedef struct {
    tu_dataset *dataset;
    const char *subset; /* That of the last picture, */
    const char *folder; /* and where it was found. */
} reader;

static bool starts_like_export(tu_bytes head)
{
    head.size = (size_t)tu_min((int64_t)head.size, HEAD_SIZE);
    const char *text = tu_plain_text(head);
    return text && text[strspn(text, " \t\n")] == '<' && strstr(text, "<annotations>") &&
           strstr(text, "<version>");
}

static const char *export_path(const tu_dataset *dataset)
{
    const char *name = tu_entry_named(dataset->entries, USUAL_NAME);
    return dataset->entries ? tu_join_path(dataset->source, name ? name : USUAL_NAME)
                            : dataset->source;
}

static bool matches(const tu_dataset *dataset, tu_bytes head)
{
    if (!dataset->entries)
        return !dataset->pipe && starts_like_export(head);
    const char *path = export_path(dataset);
    tu_input *input = tu_is_file(path) ? tu_input_open(path, NULL) : NULL;
    return input && tu_input_peek(input, HEAD_SIZE, &head) && starts_like_export(head);
}

static const char *needed_text(const tu_tree *element, const char *attribute)
{
    const char *text = tu_tree_text(element, attribute);
    return text ? text : tu_fail_null("%s has no %s", element->name, attribute + 1);
}

static bool read_four(const tu_tree *element, const char *const names[4], double *numbers)
{
    for (int i = 0; i < 4; i++) {
        if (!tu_tree_real(tu_tree_get(element, names[i]), names[i] + 1, &numbers[i]))
            return false;
    }
    return true;
}

static bool read_box(const tu_tree *element, tu_figure *figure)
{
    const double *box = figure->box;
    const tu_tree *rotation = tu_tree_get(element, "@rotation");
    double degrees = 0;
    return read_four(element, (const char *[]){"@xtl", "@ytl", "@xbr", "@ybr"}, figure->box) &&
           (!rotation || tu_tree_real(rotation, "rotation", &degrees)) &&
           tu_turn_figure(figure, degrees, (box[0] + box[2]) / 2, (box[1] + box[3]) / 2);
}

static bool read_polygon(const tu_tree *element, tu_figure *figure)
{
    const char *given = needed_text(element, "@points");
    size_t count = 1;
    for (const char *at = given; at && *at; at++)
        count += *at == ';';
    double *corners = given ? tu_alloc(2 * count, sizeof *corners) : NULL;
    figure->polygon = (tu_polygon){corners, count};
    TU_SCOPE;
    char *points = corners ? tu_copy_string(given, strlen(given)) : NULL;
    if (!points)
        return false;
    for (size_t i = 0; i < 2 * count; i++) {
        if (!tu_field_real(strsep(&points, i % 2 ? ";" : ","), "a corner", &corners[i]))
            return false;
    }
    return true;
}

static bool read_mask(const tu_tree *element, tu_figure *figure)
{
    figure->runs = needed_text(element, "@rle");
    if (!figure->runs ||
        !read_four(element, (const char *[]){"@left", "@top", "@width", "@height"}, figure->box))
        return false;
    figure->box[2] += figure->box[0];
    figure->box[3] += figure->box[1];
    return true;
}

static bool add_attribute(tu_text **members, const tu_tree *child)
{
    int64_t number = 0;
    if (tu_is_any_of(child->name, "@occluded|@z_order|@group_id") &&
        tu_parse_int(child->text, &number) && number != 0) {
        if (!tu_start_member(members, child->name + 1))
            return false;
        if (strcmp(child->name, "@occluded") == 0)
            tu_text_printf(*members, "true");
        else
            tu_text_printf(*members, "%" PRId64, number);
    } else if (strcmp(child->name, "attribute") == 0) {
        const char *name = needed_text(child, "@name");
        const char *text = tu_xml_text(child);
        if (!name || !tu_start_member(members, name))
            return false;
        tu_json_add_string(*members, tu_string_bytes(text ? text : ""));
    }
    return true;
}

/* They go in a member of this name, as in CVAT's export to COCO. */
static bool add_attributes(tu_text **members, const char *name, const tu_tree *element)
{
    tu_text *inner = NULL;
    TU_EACH_CHILD(child, element)
    {
        if (!add_attribute(&inner, child))
            return false;
    }
    if (!inner)
        return true;
    if (!tu_text_string(inner) || !tu_start_member(members, name))
        return false;
    tu_text_printf(*members, "{%s}", inner->data);
    return true;
}

static bool add_figure(tu_drawings *drawings, tu_drawing *drawing, const tu_tree *element)
{
    static bool (*const readers[])(const tu_tree *, tu_figure *) = {read_box, read_polygon,
                                                                    read_mask};
    tu_figure figure = {.class = needed_text(element, "@label")};
    if (!figure.class)
        return false;
    if (strcmp(element->name, "tag") == 0)
        return tu_add_tag(drawings, figure.class) &&
               add_attributes(&drawing->members, figure.class, element);
    const int kind = tu_choice_index("box|polygon|mask", element->name);
    if (kind < 0)
        return tu_fail("only boxes, polygons, masks and tags are read from this file, not %s; "
                       "export as COCO or COCO Keypoints",
                       element->name);
    return readers[kind](element, &figure) &&
           add_attributes(&figure.members, "attributes", element) &&
           tu_add_figure(drawings, &figure);
}

/* A project's export has a folder for each subset. */
static bool find_folder(reader *self, const char *subset, const char *name)
{
    if (self->subset && strcmp(self->subset, subset) == 0)
        return true;
    const tu_dataset *dataset = self->dataset;
    const tu_drawings *drawings = dataset->state;
    const char *const guesses[] = {tu_join_path("images", subset), "images", ".", NULL};
    const char *folder =
        guesses[0] ? tu_picture_folder(dataset, drawings->path, guesses + !*subset, name) : NULL;
    const char *inside = *subset && dataset->options->images ? tu_join_path(folder, subset) : NULL;
    self->subset = subset;
    self->folder = tu_is_folder(inside) ? inside : folder;
    return self->folder;
}

static tu_drawing *add_picture(reader *self, const tu_tree *image)
{
    const char *name = needed_text(image, "@name");
    const char *subset = tu_tree_text(image, "@subset");
    if (!name || !find_folder(self, subset ? subset : "", name))
        return NULL;
    tu_sample sample = {tu_key_of_picture(name), tu_locate_picture(self->folder, name)};
    sample.split = subset && *subset && strcmp(subset, "default") != 0 ? subset : NULL;
    if (sample.split && !self->dataset->options->split)
        sample.key = tu_join_path(subset, sample.key);
    tu_drawing *drawing = tu_add_drawing(self->dataset, sample);
    const tu_tree *height = tu_tree_get(image, "@height");
    return !drawing || !height ||
                   (tu_tree_int(height, "height", &drawing->height) &&
                    tu_tree_int(tu_tree_get(image, "@width"), "width", &drawing->width))
               ? drawing
               : NULL;
}

static bool add_image(reader *self, const tu_tree *image)
{
    tu_drawings *drawings = self->dataset->state;
    tu_drawing *drawing = add_picture(self, image);
    if (!drawing)
        return tu_fail_in("%s: line %u", drawings->path, image->line);
    TU_EACH_CHILD(child, image)
    {
        if (*child->name != '@' && *child->name != '#' && !add_figure(drawings, drawing, child))
            return tu_spoil_drawing(drawings, tu_sprintf("line %u", child->line));
    }
    return true;
}

/* Those of a task, a job or a project, but not the points of skeletons. */
static bool list_labels(tu_classes *classes, const tu_tree *meta)
{
    TU_EACH_CHILD(work, meta)
    {
        const tu_tree *labels = tu_tree_get(work, "labels");
        TU_EACH_CHILD(label, labels)
        {
            const char *name = tu_tree_get(label, "parent") ? NULL : tu_tree_text(label, "name");
            if (name && tu_classes_intern(classes, name) < 0)
                return false;
        }
    }
    return true;
}

static bool open_export(tu_dataset *dataset)
{
    if (dataset->pipe)
        return tu_fail_usage("CVAT's export must be a file or a folder, not a pipe");
    const tu_drawings *drawings = tu_drawings_open(dataset, export_path(dataset));
    const tu_tree *root = drawings ? tu_tree_from_xml(drawings->path) : NULL;
    if (!root || !list_labels(drawings->listed, tu_tree_get(root, "meta")))
        return false;
    if (tu_tree_get(root, "track"))
        return tu_fail("%s has the tracks of a video; export as CVAT for images", drawings->path);
    reader self = {.dataset = dataset};
    TU_EACH_CHILD(child, root)
    {
        if (strcmp(child->name, "image") == 0 && !add_image(&self, child))
            return false;
    }
    return tu_drawings_finish(dataset);
}

const tu_dataset_kind tu_cvat_kind = {.matches = matches,
                                      .open = open_export,
                                      .load = tu_drawings_load,
                                      .has_splits = true,
                                      .has_masks = true,
                                      .takes_image_folder = true};
