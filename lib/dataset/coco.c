#include "dataset/coco.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/hash.h"
#include "core/log.h"
#include "core/text.h"
#include "dataset/coco_shape.h"
#include "dataset/paths.h"

typedef struct {
    tu_coco *coco;
    const char *path;
    bool is_results;
    bool with_masks;
    int64_t items; /* Of any list that means something here. */
} loader;

/* An id that is text, or too long for 64 bits, stands for its hash. */
static bool read_id(const tu_tree *item, const char *name, int64_t *id, bool *is_text)
{
    const tu_tree *node = tu_tree_get(item, name);
    if (!node || !*node->text)
        return tu_fail("%s is missing", name);
    *is_text = !tu_tree_int(node, name, id);
    if (*is_text)
        *id = (int64_t)(tu_hash_string(0, node->text) >> 1);
    return true;
}

static bool read_extent(const tu_tree *item, const char *name, int64_t *extent)
{
    const tu_tree *node = tu_tree_get(item, name);
    if (node && !tu_tree_int(node, name, extent))
        return false;
    return *extent >= 0 || tu_fail("%s is %" PRId64, name, *extent);
}

static const char *copy_of(tu_coco *coco, const char *text)
{
    if (!tu_array_push(&coco->strings, strdup(text)))
        return NULL;
    const char *copy = coco->strings.items[coco->strings.count - 1];
    return copy ? copy : tu_out_of_memory(strlen(text));
}

/* LVIS gives only an address. */
static const char *file_name_of(const tu_tree *item)
{
    const char *name = tu_tree_text(item, "file_name");
    const char *address = tu_tree_text(item, "coco_url");
    if (!name && address && strrchr(address, '/'))
        name = strrchr(address, '/') + 1;
    return name ? name : "";
}

static bool add_image(tu_coco *coco, const tu_tree *item)
{
    tu_coco_image image = {.file_name = copy_of(coco, file_name_of(item))};
    bool is_text = false;
    if (!image.file_name || !read_id(item, "id", &image.id, &is_text) ||
        !read_extent(item, "height", &image.height) || !read_extent(item, "width", &image.width))
        return tu_fail_in("image number %zu", coco->images.count + 1);
    image.id_text = is_text ? copy_of(coco, tu_tree_text(item, "id")) : NULL;
    return (!is_text || image.id_text) && tu_array_push(&coco->images, image);
}

static bool add_category(tu_coco *coco, const tu_tree *item)
{
    tu_coco_category category = {0};
    bool is_text = false;
    if (!read_id(item, "id", &category.id, &is_text))
        return tu_fail_in("category number %zu", coco->categories.count + 1);
    category.name = copy_of(coco, tu_tree_text(item, tu_tree_get(item, "name") ? "name" : "id"));
    return category.name && tu_array_push(&coco->categories, category);
}

static bool read_box(const tu_tree *box, tu_coco_annotation *annotation)
{
    if (!box || (box->kind == TU_TREE_LIST && box->count == 0))
        return true;
    if (box->count != 4)
        return tu_fail("bbox has %zu numbers, not 4", box->count);
    annotation->has_box = true;
    double *value = annotation->box;
    TU_EACH_CHILD(node, box)
    {
        if (!tu_tree_real(node, "bbox", value++))
            return false;
    }
    return true;
}

static bool read_numbers(const loader *self, const tu_tree *item, tu_coco_annotation *annotation)
{
    const tu_tree *score = tu_tree_get(item, "score");
    self->coco->has_scores |= score != NULL;
    if ((score || self->is_results) && !tu_tree_real(score, "score", &annotation->score))
        return false;
    if (self->is_results)
        return true;
    const tu_tree *area = tu_tree_get(item, "area");
    const tu_tree *crowd = tu_tree_get(item, "iscrowd");
    int64_t is_crowd = 0;
    bool is_text = false;
    if ((area && !tu_tree_real(area, "area", &annotation->area)) ||
        (crowd && !tu_tree_int(crowd, "iscrowd", &is_crowd)) ||
        (tu_tree_get(item, "id") && !read_id(item, "id", &annotation->id, &is_text)))
        return false;
    annotation->has_area = area;
    annotation->is_crowd = is_crowd != 0;
    return true;
}

/* Until `resolve`, its image and category are ids. */
static bool read_annotation(const loader *self, const tu_tree *item, tu_coco_annotation *annotation)
{
    bool is_text = false;
    if (!read_id(item, "image_id", &annotation->image, &is_text) ||
        !read_id(item, "category_id", &annotation->category, &is_text) ||
        !read_box(tu_tree_get(item, "bbox"), annotation) || !read_numbers(self, item, annotation) ||
        !tu_coco_pack_keypoints(self->coco, tu_tree_get(item, "keypoints"), &annotation->keypoints))
        return false;
    if ((self->with_masks || !annotation->has_box) &&
        !tu_coco_pack_mask(self->coco, tu_tree_get(item, "segmentation"), &annotation->mask))
        return false;
    return annotation->has_box || annotation->mask || annotation->keypoints ||
           tu_fail("it has no bbox, segmentation or keypoints");
}

static bool visit(void *context, const char *list, const tu_tree *item)
{
    enum { IMAGES, CATEGORIES, ANNOTATIONS, BARE };
    loader *self = context;
    tu_coco *coco = self->coco;
    const int which = *list ? tu_choice_index("images|categories|annotations", list) : BARE;
    self->items += which >= 0;
    if (which == BARE && !self->is_results)
        return tu_fail("this is a list, as COCO's results are, and no annotation file; tread takes "
                       "those by --detections");
    if (which < ANNOTATIONS)
        return which < 0 || self->is_results ||
               (which == IMAGES ? add_image : add_category)(coco, item);
    tu_coco_annotation annotation = {.id = (int64_t)coco->annotations.count + 1};
    if (!read_annotation(self, item, &annotation))
        return tu_fail_in("annotation number %zu", coco->annotations.count + 1);
    return tu_array_push(&coco->annotations, annotation);
}

static int compare_categories(const void *a, const void *b)
{
    const int64_t first = ((const tu_coco_category *)a)->id;
    const int64_t second = ((const tu_coco_category *)b)->id;
    return (first > second) - (first < second);
}

/* A file that lists no categories has those that its annotations use. */
static bool infer_categories(tu_coco *coco)
{
    tu_table *seen = tu_table_new();
    for (size_t i = 0; seen && i < coco->annotations.count; i++) {
        const int64_t id = coco->annotations.items[i].category;
        if (tu_table_find(seen, &id, sizeof id))
            continue;
        const tu_coco_category category = {id, tu_sprintf("%" PRId64, id)};
        if (!category.name || !tu_table_put(seen, &id, sizeof id, 0) ||
            !tu_array_push(&coco->categories, category))
            return false;
    }
    return seen;
}

static bool sort_categories(tu_coco *coco)
{
    if (coco->categories.count == 0 && !infer_categories(coco))
        return false;
    tu_coco_category *items = coco->categories.items;
    if (coco->categories.count > 1)
        qsort(items, coco->categories.count, sizeof *items, compare_categories);
    size_t kept = 0;
    for (size_t i = 0; i < coco->categories.count; i++) {
        if (kept == 0 || items[i].id != items[kept - 1].id)
            items[kept++] = items[i];
        else if (strcmp(items[i].name, items[kept - 1].name) != 0)
            return tu_fail("the categories '%s' and '%s' both have the id %" PRId64,
                           items[kept - 1].name, items[i].name, items[i].id);
    }
    coco->categories.count = kept;
    return true;
}

/* An image that is listed again under its id is kept once. */
static tu_table *index_images(tu_coco *coco)
{
    tu_table *table = tu_table_new();
    size_t kept = 0;
    for (size_t i = 0; table && i < coco->images.count; i++) {
        const tu_coco_image image = coco->images.items[i];
        const int64_t *earlier = tu_table_find(table, &image.id, sizeof image.id);
        if (earlier && strcmp(coco->images.items[*earlier].file_name, image.file_name) != 0)
            return tu_fail_null("the images '%s' and '%s' both have the id %" PRId64,
                                coco->images.items[*earlier].file_name, image.file_name, image.id);
        if (earlier)
            continue;
        if (!tu_table_put(table, &image.id, sizeof image.id, (int64_t)kept))
            return NULL;
        coco->images.items[kept] = image;
        coco->images.items[kept++].annotations = (tu_range){0, 0};
    }
    coco->images.count = kept;
    return table;
}

/* A binary search without branches, as categories come in no order. */
static const tu_coco_category *find_category(const tu_coco *coco, int64_t id)
{
    const tu_coco_category *found = coco->categories.items;
    for (size_t left = coco->categories.count; left > 1; left -= left / 2)
        found += (found[left / 2].id <= id) * (left / 2);
    return coco->categories.count > 0 && found->id == id ? found : NULL;
}

/* Turns ids into indices, and counts each image's annotations in the end of its range. */
static bool resolve(const loader *self)
{
    TU_SCOPE;
    tu_coco *coco = self->coco;
    const tu_table *images = index_images(coco);
    size_t kept = 0;
    tu_coco_annotation stray = {0};
    const int64_t *image = NULL;
    for (size_t i = 0; images && i < coco->annotations.count; i++) {
        tu_coco_annotation annotation = coco->annotations.items[i];
        if (!image || coco->images.items[*image].id != annotation.image)
            image = tu_table_find(images, &annotation.image, sizeof annotation.image);
        const tu_coco_category *category = find_category(coco, annotation.category);
        if (!image && self->is_results)
            return tu_fail("detection number %zu is in the image %" PRId64
                           ", which the annotations do not list",
                           i + 1, annotation.image);
        if (!image || !category) {
            stray = kept == i ? annotation : stray;
            continue;
        }
        annotation.image = *image;
        annotation.category = category - coco->categories.items;
        if (!tu_coco_complete(coco, &annotation))
            return false;
        coco->images.items[*image].annotations.end++;
        coco->annotations.items[kept++] = annotation;
    }
    if (images && kept < coco->annotations.count)
        tu_warn("%s: left out %zu annotations whose image or category is not listed; the first has "
                "image_id %" PRId64 " and category_id %" PRId64,
                self->path, coco->annotations.count - kept, stray.image, stray.category);
    coco->annotations.count = kept;
    return images;
}

/* Moves each annotation to its place, round the cycles of `places`, so as to need no copy. */
static void permute(tu_coco_annotation *items, size_t *places, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        while (places[i] != i) {
            const size_t to = places[i];
            const tu_coco_annotation displaced = items[to];
            items[to] = items[i];
            items[i] = displaced;
            places[i] = places[to];
            places[to] = to;
        }
    }
}

static bool group_by_image(tu_coco *coco)
{
    TU_SCOPE;
    int64_t total = 0;
    for (size_t i = 0; i < coco->images.count; i++) {
        tu_range *range = &coco->images.items[i].annotations;
        const int64_t count = range->end;
        *range = (tu_range){total, total};
        total += count;
    }
    size_t *places = tu_scratch(coco->annotations.count * sizeof *places);
    if (!places)
        return false;
    for (size_t i = 0; i < coco->annotations.count; i++)
        places[i] = (size_t)coco->images.items[coco->annotations.items[i].image].annotations.end++;
    permute(coco->annotations.items, places, coco->annotations.count);
    return true;
}

static void free_strings(void *data)
{
    const tu_coco *coco = data;
    for (size_t i = 0; i < coco->strings.count; i++)
        free(coco->strings.items[i]);
    free(coco->strings.items);
}

static tu_coco *new_coco(const tu_coco *truth)
{
    tu_coco *coco = tu_alloc(1, sizeof *coco);
    if (!coco || !tu_array_scoped(&coco->images) || !tu_array_scoped(&coco->categories) ||
        !tu_array_scoped(&coco->annotations) || !tu_array_scoped(&coco->words) ||
        !tu_defer(free_strings, coco) || !tu_array_push(&coco->words, 0))
        return NULL;
    for (size_t i = 0; truth && i < truth->images.count; i++) {
        if (!tu_array_push(&coco->images, truth->images.items[i]))
            return NULL;
    }
    for (size_t i = 0; truth && i < truth->categories.count; i++) {
        if (!tu_array_push(&coco->categories, truth->categories.items[i]))
            return NULL;
    }
    coco->has_scores = truth;
    return coco;
}

const tu_coco *tu_coco_read(tu_input *input, const char *path, const tu_coco *truth,
                            bool with_masks)
{
    loader self = {input ? new_coco(truth) : NULL, path, truth, with_masks, 0};
    if (!self.coco || !tu_tree_stream_json(input, visit, &self) ||
        (!truth && !sort_categories(self.coco)) || !resolve(&self) || !group_by_image(self.coco))
        return tu_fail_in_null("%s", path);
    if (!truth && self.items == 0)
        tu_warn("%s: it lists no images, categories or annotations", path);
    return self.coco;
}

const char *tu_coco_key(const tu_coco_image *image)
{
    if (*image->file_name)
        return tu_key_of_picture(image->file_name);
    return image->id_text ? image->id_text : tu_sprintf("%" PRId64, image->id);
}
