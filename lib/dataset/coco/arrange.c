/* Putting in order what has been read of a COCO file. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/hash.h"
#include "core/log.h"
#include "dataset/coco/parse.h"
#include "dataset/coco/shape.h"

static int compare_categories(const void *a, const void *b)
{
    const int64_t first = ((const tu_coco_category *)a)->id;
    const int64_t second = ((const tu_coco_category *)b)->id;
    return (first > second) - (first < second);
}

/* A file that lists no categories has those that its annotations use. */
static bool infer_categories(tu_coco *coco)
{
    tu_dict *seen = tu_dict_new();
    for (size_t i = 0; seen && i < coco->annotations.count; i++) {
        const int64_t id = coco->annotations.items[i].category;
        if (coco->annotations.items[i].is_bad || tu_dict_find(seen, &id, sizeof id))
            continue;
        const tu_coco_category category = {id, tu_sprintf("%" PRId64, id)};
        if (!category.name || !tu_dict_put(seen, &id, sizeof id, 0) ||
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
static tu_dict *index_images(tu_coco *coco)
{
    tu_dict *dict = tu_dict_new();
    size_t kept = 0;
    for (size_t i = 0; dict && i < coco->images.count; i++) {
        const tu_coco_image image = coco->images.items[i];
        const int64_t *earlier = tu_dict_find(dict, &image.id, sizeof image.id);
        if (earlier && strcmp(coco->images.items[*earlier].file_name, image.file_name) != 0)
            return tu_fail_null("the images '%s' and '%s' both have the id %" PRId64,
                                coco->images.items[*earlier].file_name, image.file_name, image.id);
        if (earlier)
            continue;
        if (!tu_dict_put(dict, &image.id, sizeof image.id, (int64_t)kept))
            return NULL;
        coco->images.items[kept] = image;
        coco->images.items[kept++].annotations = (tu_range){0, 0};
    }
    coco->images.count = kept;
    return dict;
}

/* A binary search without branches, as categories come in no order. */
static const tu_coco_category *find_category(const tu_coco *coco, int64_t id)
{
    const tu_coco_category *found = coco->categories.items;
    for (size_t left = coco->categories.count; left > 1; left -= left / 2)
        found += (found[left / 2].id <= id) * (left / 2);
    return coco->categories.count > 0 && found->id == id ? found : NULL;
}

/* Gives the last error to the image, unless it has one, or the error ends the reading. */
static bool spoil(const tu_coco_parser *self, tu_coco_image *image)
{
    if (image->error)
        return tu_last_error()->kind == TU_ERROR_DATA;
    const uint32_t place = tu_coco_keep_error(self);
    image->error = self->coco->strings.items[place];
    return place;
}

/* Annotations whose image or category is not listed. */
typedef struct {
    size_t count;
    tu_coco_annotation first;
    bool has_far_id; /* Some category_id could be no position among the categories. */
} strays;

static bool may_be_position(const tu_coco *coco, int64_t id)
{
    return id >= 0 && id <= (int64_t)coco->categories.count;
}

/* Results that count the categories from 0 or 1, in place of giving their ids, have some ids that
 * are not listed, and never the first or the last. The rest would be scored as other classes. */
static bool check_numbering(const tu_coco *coco, const strays *found)
{
    const int64_t last = (int64_t)coco->categories.count - 1;
    bool has_first = false;
    bool has_last = false;
    for (size_t i = 0; i < coco->annotations.count; i++) {
        const int64_t category = coco->annotations.items[i].category;
        if (!may_be_position(coco, coco->categories.items[category].id))
            return true;
        has_first |= category == 0;
        has_last |= category == last;
    }
    if (found->has_far_id || last < 0 || (has_first && has_last))
        return true;
    return tu_fail("the truth has no category_id %" PRId64 ", and no detection has its %" PRId64
                   ", so these seem to count the classes; give them the truth's ids, or remove "
                   "those that it has no class for",
                   found->first.category, coco->categories.items[has_last ? 0 : last].id);
}

static bool report_strays(const tu_coco_parser *self, const strays *found)
{
    if (found->count == 0)
        return true;
    if (self->is_results && !check_numbering(self->coco, found))
        return false;
    if (!self->keeps_all) {
        tu_warn("%s: left out %zu annotations whose image or category is not listed; the first has "
                "image_id %" PRId64 " and category_id %" PRId64,
                self->path, found->count, found->first.image, found->first.category);
        return true;
    }
    tu_coco_image image = {.id = found->first.image, .file_name = ""};
    tu_error_set(TU_ERROR_DATA,
                 "%zu annotations are in images that are not listed, the first in %" PRId64
                 "; --skip-bad goes on without them",
                 found->count, image.id);
    return spoil(self, &image) && tu_array_push(&self->coco->images, image);
}

/* Turns its ids into indices. */
static bool link_annotation(const tu_coco_parser *self, tu_coco_annotation *annotation,
                            int64_t image, const tu_coco_category *category)
{
    tu_coco *coco = self->coco;
    if (!category)
        return tu_fail("annotation %" PRId64 " has the category_id %" PRId64
                       ", which is not listed",
                       annotation->id, annotation->category);
    annotation->image = image;
    annotation->category = category - coco->categories.items;
    coco->has.box_attributes |=
        annotation->text || tu_coco_keypoint_count(coco, annotation) < coco->keypoint_count;
    return tu_coco_complete(coco, annotation, self->is_results);
}

static bool refuse_image(const tu_coco_parser *self, const tu_coco_annotation *detection)
{
    const int64_t *place = tu_dict_find(self->spellings, &detection->image, sizeof(int64_t));
    const char *name = place ? tu_sprintf("'%s'", self->coco->strings.items[*place])
                             : tu_sprintf("%" PRId64, detection->image);
    return name && tu_fail("detection number %" PRId64
                           " is in the image %s, which the annotations do not list",
                           detection->id, name);
}

/* Keeps the annotations that are good, and counts each image's in the end of its range. */
static bool resolve(const tu_coco_parser *self)
{
    TU_SCOPE;
    tu_coco *coco = self->coco;
    const tu_dict *images = index_images(coco);
    size_t kept = 0;
    strays lost = {0};
    const int64_t *index = NULL;
    for (size_t i = 0; images && i < coco->annotations.count; i++) {
        tu_coco_annotation annotation = coco->annotations.items[i];
        if (!index || coco->images.items[*index].id != annotation.image)
            index = tu_dict_find(images, &annotation.image, sizeof annotation.image);
        const tu_coco_category *category = find_category(coco, annotation.category);
        tu_coco_image *image = index ? &coco->images.items[*index] : NULL;
        if (!image && self->is_results)
            return refuse_image(self, &annotation);
        if (!image || (!category && !self->keeps_all)) {
            lost.first = lost.count++ ? lost.first : annotation;
            lost.has_far_id |= !may_be_position(coco, annotation.category);
        } else if (annotation.is_bad) {
            image->error = image->error ? image->error : coco->strings.items[annotation.text];
        } else if (link_annotation(self, &annotation, *index, category)) {
            image->annotations.end++;
            coco->annotations.items[kept++] = annotation;
        } else if (!spoil(self, image)) {
            return false;
        }
    }
    coco->annotations.count = kept;
    return images && report_strays(self, &lost);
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

bool tu_coco_arrange(const tu_coco_parser *self)
{
    if (self->coco->annotations.count == 0 && self->backgrounds_differ)
        return tu_fail("no annotation has a bbox, segmentation or keypoints");
    return (self->is_results || sort_categories(self->coco)) && resolve(self) &&
           group_by_image(self->coco);
}
