/* Each Image of the XML is a series. Its TiffData elements tell which directories, of which files,
 * hold its planes. */
#include <inttypes.h>
#include <math.h>

#include "core/hash.h"
#include "format/image/image.h"
#include "format/volume/ome_tiff.h"
#include "io/paths.h"
#include "io/unicode.h"
#include "syntax/tree.h"

enum { PAGE_AXES = 3, MOST_USES_OF_A_PAGE = 4 };

typedef struct {
    tu_tiff_contents *contents;
    const tu_tiff_pages *pages;
    const char *path;
    const char *uuid; /* This file's, or NULL. */
    const tu_tree *root;
    tu_dict *annotations; /* By ID, each one's distance from the root. */
    tu_dict *names;       /* Of the other files, with their places among these. */
    TU_ARRAY(const tu_tiff_index *) others;
    bool names_one_file;
    bool *is_used;  /* For each directory of this file. */
    int64_t budget; /* Of pages. */
} ome_set;

/* An element's name may have a prefix for its namespace. */
static bool is_named(const tu_tree *node, const char *name)
{
    const char *colon = strchr(node->name, ':');
    return *node->name != '@' && strcmp(colon ? colon + 1 : node->name, name) == 0;
}

static const tu_tree *child_named(const tu_tree *parent, const char *name)
{
    TU_EACH_CHILD(child, parent)
    {
        if (is_named(child, name))
            return child;
    }
    return NULL;
}

/* Leaves `value` as it is if the attribute is absent. */
static bool read_count(const tu_tree *element, const char *attribute, int64_t *value)
{
    const char *text = tu_tree_text(element, attribute);
    return !text || (tu_parse_int(text, value) && *value >= 0 && *value <= INT32_MAX) ||
           tu_fail("its %s is '%.40s'", attribute + 1, text);
}

static double real_of(const tu_tree *element, const char *attribute, double otherwise)
{
    const char *text = tu_tree_text(element, attribute);
    double value = 0;
    return text && tu_parse_real(text, &value) ? value : otherwise;
}

/* Some programs write the micro sign in Latin-1. */
static const tu_tree *parse(tu_bytes text)
{
    if (!tu_is_utf8(text) && !tu_decode_from("ISO-8859-1", text, &text))
        return NULL;
    return tu_tree_from_xml_text(tu_copy_string((const char *)text.data, text.size));
}

/* Files */

static tu_tiff_source *open_beside(const ome_set *self, const char *name)
{
    if (!self->path || !*name || strchr(name, '/'))
        return tu_fail_null("%s", self->path ? "it is not in this file's folder"
                                             : "a pipe has no folder to find it in");
    const char *path = tu_join_path(tu_folder_of(self->path), name);
    if (!tu_is_file(path))
        return tu_fail_null("it is missing");
    return tu_tiff_source_of(tu_input_open(path, NULL));
}

/* The root's attribute comes before any other of its name. */
static bool has_other_uuid(const char *description, const char *uuid)
{
    static const char start[] = " UUID=\"";
    const char *own = strstr(description, start);
    if (!own || !uuid)
        return false;
    own += strlen(start);
    return strcspn(own, "\"") != strlen(uuid) || strncmp(own, uuid, strlen(uuid)) != 0;
}

static const tu_tiff_index *index_beside(const ome_set *self, const char *name, const char *uuid)
{
    TU_SCOPE;
    tu_tiff *file = tu_tiff_open(open_beside(self, name), TU_TIFF_AT_FIRST);
    if (file && has_other_uuid(tu_tiff_description(file), uuid))
        return tu_fail_null("it belongs to another set");
    tu_tiff_index *index = tu_tiff_index_of(file);
    if (index)
        tu_tiff_evict(index->source);
    return tu_escape(index);
}

/* A file may have been renamed, so its UUID counts first. */
static const tu_tiff_index *file_of(ome_set *self, const tu_tree *data)
{
    const tu_tree *element = child_named(data, "UUID");
    const char *uuid = tu_xml_text(element);
    const char *name = tu_tree_text(element, "@FileName");
    if ((!uuid && !name) ||
        (uuid && self->uuid ? strcmp(uuid, self->uuid) == 0 : self->names_one_file) ||
        (name && self->path && strcmp(name, tu_base_name(self->path)) == 0))
        return self->pages->index;
    self->contents->has_other_files = true;
    const int64_t *known = name ? tu_dict_find(self->names, name, strlen(name)) : NULL;
    if (known)
        return self->others.items[*known];
    if (!name)
        return tu_fail_null("some planes are in the file %.60s, whose name is not given", uuid);
    const tu_tiff_index *index = index_beside(self, name, uuid);
    if (!index)
        return tu_fail_in_null("some planes are in %.200s", name);
    self->budget += MOST_USES_OF_A_PAGE * (int64_t)index->directories.count;
    return tu_dict_put(self->names, name, strlen(name), (int64_t)self->others.count) &&
                   tu_array_push(&self->others, index)
               ? index
               : NULL;
}

/* Axes */

static tu_tiff_axis axis_of(const tu_tree *pixels, char theirs)
{
    static const char letters[] = "XYZCT";
    tu_tiff_axis axis = {"whdct"[strchr(letters, theirs) - letters], 0, NAN};
    const char *step = theirs == 'T' ? "@TimeIncrement" : tu_sprintf("@PhysicalSize%c", theirs);
    const char *unit = step ? tu_sprintf("%sUnit", step) : NULL;
    if (!unit || !read_count(pixels, (char[]){'@', 'S', 'i', 'z', 'e', theirs, '\0'}, &axis.size))
        return (tu_tiff_axis){axis.letter};
    axis.step = real_of(pixels, step, NAN);
    axis.unit = tu_tree_text(pixels, unit);
    if (!axis.unit && theirs != 'T')
        axis.unit = "um";
    return axis;
}

/* A Modulo annotation folds a further axis, such as lifetimes or angles, into one of the three. */
static int64_t folded_size(const ome_set *self, const tu_tree *image, char theirs)
{
    char name[] = "ModuloAlong?";
    name[strlen(name) - 1] = theirs;
    TU_EACH_CHILD(reference, image)
    {
        const char *id =
            is_named(reference, "AnnotationRef") ? tu_tree_text(reference, "@ID") : NULL;
        const int64_t *at = id ? tu_dict_find(self->annotations, id, strlen(id)) : NULL;
        const tu_tree *along =
            at ? child_named(child_named(child_named(self->root + *at, "Value"), "Modulo"), name)
               : NULL;
        if (!along)
            continue;
        int64_t labels = 0;
        TU_EACH_CHILD(label, along)
        {
            labels += is_named(label, "Label");
        }
        const double steps = (real_of(along, "@End", NAN) - real_of(along, "@Start", NAN)) /
                             real_of(along, "@Step", 1);
        return steps >= 0 && steps < INT32_MAX ? llround(steps) + 1 : tu_max(labels, 1);
    }
    return 1;
}

/* One Image. */
typedef struct {
    const tu_tree *pixels;
    char order[PAGE_AXES];            /* Their letters, the slowest first. */
    tu_tiff_axis axes[PAGE_AXES + 2]; /* Those, then h and w. */
    int64_t count;                    /* Of pages. */
} ome_image;

static bool read_axes(ome_image *image, const tu_tiff_layout *page)
{
    const char *order = tu_tree_text(image->pixels, "@DimensionOrder");
    if (!order || tu_choice_index("XYZCT|XYZTC|XYCTZ|XYCZT|XYTCZ|XYTZC", order) < 0)
        return tu_fail("its DimensionOrder is '%.40s'", order ? order : "");
    const int64_t *dim = page->shape.dim;
    tu_shape sizes = {PAGE_AXES};
    for (int i = 0; i < PAGE_AXES + 2; i++) {
        tu_tiff_axis *axis = &image->axes[i];
        *axis = axis_of(image->pixels, order[PAGE_AXES + 1 - i]);
        if (axis->size == 0)
            return tu_fail("its Size%c is no size", order[PAGE_AXES + 1 - i]);
        if (axis->letter == 'c') /* SizeC counts the samples of each. */
            axis->size = tu_ceil_div(axis->size, tu_max(dim[PLANES] * dim[SAMPLES], 1));
        if (i < PAGE_AXES) {
            image->order[i] = order[PAGE_AXES + 1 - i];
            sizes.dim[i] = axis->size;
        }
    }
    const tu_tiff_axis *sides = image->axes + PAGE_AXES;
    if (sides[0].size != dim[HEIGHT] || sides[1].size != dim[WIDTH])
        return tu_fail("its planes are %" PRId64 " by %" PRId64 ", but the pages %" PRId64
                       " by %" PRId64,
                       sides[0].size, sides[1].size, dim[HEIGHT], dim[WIDTH]);
    return tu_shape_bytes(&sizes, 1, &image->count);
}

static void describe(const ome_set *self, const tu_tree *element, const ome_image *image,
                     tu_tiff_series *series)
{
    tu_tiff_axis axes[2 * PAGE_AXES + 2];
    int count = 0;
    for (int i = 0; i < PAGE_AXES + 2; i++) {
        const int64_t folded = i < PAGE_AXES ? folded_size(self, element, image->order[i]) : 1;
        axes[count++] = image->axes[i];
        if (folded > 1 && image->axes[i].size % folded == 0) {
            axes[count - 1].size /= folded;
            axes[count++] = (tu_tiff_axis){'n', folded};
        }
    }
    tu_tiff_series_describe(series, axes, count);
}

/* Planes */

typedef struct {
    const tu_tiff_index *file;
    size_t directory;
} plane;

/* Gives the first of a TiffData's directories, and how many of them the file has. */
static bool read_run(ome_set *self, const tu_tree *data, plane *first, int64_t *count)
{
    int64_t directory = 0;
    *count = tu_tree_text(data, "@IFD") ? 1 : 0;
    if (!(first->file = file_of(self, data)) || !read_count(data, "@IFD", &directory) ||
        !read_count(data, "@NumPlanes", count) || !read_count(data, "@PlaneCount", count))
        return false;
    const int64_t left = tu_max((int64_t)first->file->directories.count - directory, 0);
    first->directory = (size_t)directory;
    *count = *count == 0 ? left : tu_min(*count, left);
    return true;
}

/* Opens all the files. Gives the first plane that is there, and how many are. */
static bool survey(ome_set *self, const tu_tree *pixels, plane *any, int64_t *total)
{
    TU_EACH_CHILD(data, pixels)
    {
        plane first;
        int64_t count = 0;
        if (is_named(data, "TiffData") && !read_run(self, data, &first, &count))
            return false;
        if (*total == 0 && count > 0)
            *any = first;
        *total += count;
    }
    return true;
}

/* One that lies outside the image is passed over, as cropping programs leave those behind. */
static bool place_run(ome_set *self, const ome_image *image, const tu_tree *data, plane *planes)
{
    plane first;
    int64_t count = 0;
    int64_t at = 0;
    if (!read_run(self, data, &first, &count))
        return false;
    for (int i = 0; i < PAGE_AXES; i++) {
        int64_t position = 0;
        if (!read_count(data, (char[]){'@', 'F', 'i', 'r', 's', 't', image->order[i], '\0'},
                        &position))
            return false;
        if (position >= image->axes[i].size)
            return true;
        at = at * image->axes[i].size + position;
    }
    count = tu_min(count, image->count - at);
    if ((self->budget -= count) < 0)
        return tu_fail("it uses the same pages over and over");
    for (int64_t i = 0; i < count; i++)
        planes[at + i] = (plane){first.file, first.directory + (size_t)i};
    return true;
}

static bool add_image(ome_set *self, const tu_tree *element)
{
    ome_image image = {child_named(element, "Pixels")};
    plane any = {0};
    int64_t total = 0;
    if (!survey(self, image.pixels, &any, &total))
        return false;
    TU_SCOPE;
    if (!any.file || any.file->directories.items[any.directory].layout < 0)
        return tu_fail("none of its planes is there");
    if (!read_axes(&image, tu_tiff_layout_at(any.file, any.directory)))
        return false;
    if (tu_min(total, self->budget) < image.count)
        return tu_fail("it has %" PRId64 " planes, but only %" PRId64 " are there", image.count,
                       tu_min(total, self->budget));
    plane *planes = tu_alloc((size_t)image.count, sizeof *planes);
    tu_tiff_series *series = planes ? tu_tiff_series_new() : NULL;
    if (!series)
        return false;
    TU_EACH_CHILD(data, image.pixels)
    {
        if (is_named(data, "TiffData") && !place_run(self, &image, data, planes))
            return false;
    }
    for (int64_t i = 0; i < image.count; i++) {
        if (!planes[i].file)
            return tu_fail("plane %" PRId64 " of its %" PRId64 " is not there", i, image.count);
        if (!tu_tiff_series_add(series, planes[i].file, planes[i].directory))
            return false;
        if (planes[i].file == self->pages->index)
            self->is_used[planes[i].directory] = true;
    }
    describe(self, element, &image, series);
    return tu_tiff_contents_add(self->contents, series);
}

/* The set */

static bool has_planes(const tu_tree *image)
{
    return is_named(image, "Image") && child_named(child_named(image, "Pixels"), "TiffData");
}

/* Smaller pages that no series has are thumbnails, or a pyramid's levels. */
static bool check_all_used(const ome_set *self)
{
    const tu_tiff_index *index = self->pages->index;
    for (size_t at = tu_tiff_next_page(index, 0); at < index->directories.count;
         at = tu_tiff_next_page(index, at + 1)) {
        if (!self->is_used[at] &&
            tu_tiff_are_alike(tu_tiff_layout_at(index, at), &self->pages->page))
            return tu_fail("page %zu is in none of its series", at + 1);
    }
    return true;
}

static bool add_images(ome_set *self, const char *member, size_t count)
{
    const char **names = tu_alloc(count, sizeof *names);
    size_t number = 0;
    size_t chosen = 0;
    TU_EACH_CHILD(image, names ? self->root : NULL)
    {
        if (has_planes(image))
            names[number++] = tu_tree_text(image, "@Name");
    }
    if (!names || (member && !tu_tiff_choose(member, names, count, &chosen)))
        return false;
    self->contents->is_ome = true;
    number = 0;
    TU_EACH_CHILD(image, self->root)
    {
        if (has_planes(image) && (!member || number++ == chosen) && !add_image(self, image))
            return false;
    }
    return (member && count > 1) || check_all_used(self);
}

/* Notes the annotations, and whether all planes are said to be in one file. */
static bool look_through(ome_set *self)
{
    TU_EACH_CHILD(annotation, child_named(self->root, "StructuredAnnotations"))
    {
        const char *id = tu_tree_text(annotation, "@ID");
        if (id && !tu_dict_put(self->annotations, id, strlen(id), annotation - self->root))
            return false;
    }
    const char *first = NULL;
    self->names_one_file = true;
    for (const tu_tree *node = self->root; node < self->root + self->root->span; node++) {
        const char *name = is_named(node, "UUID") ? tu_tree_text(node, "@FileName") : NULL;
        first = first ? first : name;
        self->names_one_file &= !name || strcmp(name, first) == 0;
    }
    return true;
}

/* A file of a set may only name the one that has the XML: a TIFF, or a .companion.ome. */
static const tu_tree *full_description(ome_set *self, const tu_tree *own)
{
    const char *name = tu_tree_text(child_named(own, "BinaryOnly"), "@MetadataFile");
    if (!name)
        return own;
    self->contents->has_other_files = true;
    tu_tiff_source *source = open_beside(self, name);
    const tu_tree *root = NULL;
    if (source && tu_image_kind_of(source->bytes) == TU_IMAGE_TIFF) {
        const tu_tiff *file = tu_tiff_open(source, TU_TIFF_AT_FIRST);
        root = file ? parse(tu_string_bytes(tu_tiff_description(file))) : NULL;
    } else if (source) {
        root = parse(source->bytes);
    }
    return root ? root : tu_fail_in_null("the rest of it is in %.200s", name);
}

static bool is_ome_xml(const char *text)
{
    text = tu_after_mark(text);
    return text[strspn(text, " \t\r\n")] == '<' && (strstr(text, "<OME") || strstr(text, ":OME "));
}

/* Programs copy the description when they change a picture. One page that is no part of a set has
 * no axes to mistake, and is then read as it lies. */
static bool give_up(const ome_set *self)
{
    tu_tiff_contents *contents = self->contents;
    const tu_error cause = *tu_last_error();
    if (cause.kind != TU_ERROR_DATA)
        return false;
    if (contents->has_other_files || self->pages->count > 1)
        return tu_fail("cannot follow the OME description: %s; FILE:" TU_TIFF_ALL_PAGES
                       " reads this file's pages as they lie",
                       cause.message);
    while (contents->series.count > 0)
        tu_release(contents->series.items[--contents->series.count]);
    contents->is_ome = false;
    return true;
}

bool tu_ome_find_series(tu_tiff_contents *contents, const tu_tiff_pages *pages, const char *path,
                        const char *member)
{
    if (!is_ome_xml(pages->description))
        return true;
    const size_t directories = pages->index->directories.count;
    ome_set self = {contents, pages, path, .budget = MOST_USES_OF_A_PAGE * (int64_t)directories};
    TU_SCOPE;
    const tu_tree *own = parse(tu_string_bytes(pages->description));
    self.uuid = tu_tree_text(own, "@UUID");
    if (!own || !(self.root = full_description(&self, own)))
        return give_up(&self);
    size_t count = 0;
    TU_EACH_CHILD(image, self.root)
    {
        count += has_planes(image);
    }
    if (count == 0)
        return true;
    if (!(self.annotations = tu_dict_new()) || !(self.names = tu_dict_new()) ||
        !(self.is_used = tu_alloc(directories, sizeof(bool))) || !tu_array_scoped(&self.others) ||
        !look_through(&self))
        return false;
    return add_images(&self, member, count) || (contents->is_ome && give_up(&self));
}
