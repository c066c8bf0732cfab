/* Results that come as an annotation file have ids of their own, which need not be the truth's:
 * their pictures' and categories' names say what is meant. */
#include <string.h>

#include "core/log.h"
#include "dataset/coco/parse.h"
#include "io/paths.h"

enum { UNKNOWN = -1 };

/* One of the truth's two lists, and where the results' ids lead in it. */
typedef struct {
    tu_dict *names;      /* To places in the truth's list; UNKNOWN for what several share. */
    tu_dict *base_names; /* Likewise, for pictures without their folders. */
    tu_dict *ids;        /* Likewise. */
    tu_dict *places;     /* From the results' ids; UNKNOWN for a name that the truth lacks. */
    bool differs;        /* Some name has two ids. */
} numbering;

static bool start(numbering *self)
{
    *self = (numbering){tu_dict_new(), tu_dict_new(), tu_dict_new(), tu_dict_new()};
    return self->names && self->base_names && self->ids && self->places;
}

static bool enter(tu_dict *dict, const char *name, size_t place)
{
    const size_t size = strlen(name);
    return tu_dict_put(dict, name, size, tu_dict_find(dict, name, size) ? UNKNOWN : (int64_t)place);
}

static int64_t place_of(const tu_dict *dict, const void *key, size_t size)
{
    const int64_t *place = tu_dict_find(dict, key, size);
    return place ? *place : UNKNOWN;
}

/* Of namesakes, the one with the same id is meant. */
static bool lead(numbering *self, int64_t id, int64_t by_name, bool id_fits)
{
    const int64_t by_id = place_of(self->ids, &id, sizeof id);
    const int64_t place = id_fits ? by_id : by_name;
    self->differs |= place != UNKNOWN && place != by_id;
    return tu_dict_put(self->places, &id, sizeof id, place);
}

static bool match_images(const tu_coco_parser *parser, numbering *self)
{
    const tu_coco *coco = parser->coco;
    for (size_t i = 0; i < coco->images.count; i++) {
        TU_SCOPE;
        const tu_coco_image *image = &coco->images.items[i];
        const char *key = tu_coco_key(image);
        if (!key || !enter(self->names, key, i) || !enter(self->base_names, tu_base_name(key), i) ||
            !tu_dict_put(self->ids, &image->id, sizeof image->id, (int64_t)i))
            return false;
    }
    for (size_t i = 0; i < parser->own_images.count; i++) {
        TU_SCOPE;
        const tu_coco_name *own = &parser->own_images.items[i];
        const char *key = tu_coco_key(&(tu_coco_image){.file_name = own->name});
        const int64_t by_id = place_of(self->ids, &own->id, sizeof own->id);
        const char *its_key = by_id == UNKNOWN ? "" : tu_coco_key(&coco->images.items[by_id]);
        if (!key || !its_key)
            return false;
        const char *base = tu_base_name(key);
        const int64_t exact = place_of(self->names, key, strlen(key));
        const bool is_exact = exact != UNKNOWN;
        if (!lead(self, own->id, is_exact ? exact : place_of(self->base_names, base, strlen(base)),
                  !is_exact && strcmp(base, tu_base_name(its_key)) == 0))
            return false;
    }
    return true;
}

static bool match_categories(const tu_coco_parser *parser, numbering *self)
{
    const tu_coco_category *listed = parser->coco->categories.items;
    for (size_t i = 0; i < parser->coco->categories.count; i++) {
        if (!enter(self->names, listed[i].name, i) ||
            !tu_dict_put(self->ids, &listed[i].id, sizeof listed[i].id, (int64_t)i))
            return false;
    }
    for (size_t i = 0; i < parser->own_categories.count; i++) {
        const tu_coco_name *own = &parser->own_categories.items[i];
        const int64_t by_id = place_of(self->ids, &own->id, sizeof own->id);
        if (!lead(self, own->id, place_of(self->names, own->name, strlen(own->name)),
                  by_id != UNKNOWN && strcmp(listed[by_id].name, own->name) == 0))
            return false;
    }
    return true;
}

static const char *name_of(const tu_coco_names *names, int64_t id)
{
    const tu_coco_name *at = names->items;
    while (at->id != id)
        at++;
    return at->name;
}

/* Where no name tells of other ids, those are believed, as by pycocotools. */
static const int64_t *new_place(const numbering *self, int64_t id)
{
    return self->differs ? tu_dict_find(self->places, &id, sizeof id) : NULL;
}

/* A class of the truth that the results do not name, else NULL. */
static const char *find_unmatched(const tu_coco_parser *self, const numbering *categories)
{
    const tu_coco *coco = self->coco;
    bool *is_matched = tu_alloc(coco->categories.count, sizeof *is_matched);
    for (size_t i = 0; is_matched && i < self->own_categories.count; i++) {
        const int64_t id = self->own_categories.items[i].id;
        const int64_t place =
            place_of(categories->differs ? categories->places : categories->ids, &id, sizeof id);
        if (place != UNKNOWN)
            is_matched[place] = true;
    }
    for (size_t i = 0; is_matched && i < coco->categories.count; i++) {
        if (!is_matched[i])
            return coco->categories.items[i].name;
    }
    return NULL;
}

/* Where each side has a class that the other lacks, those may be one, as Dog and dog are. */
static bool check_strangers(const tu_coco_parser *self, const numbering *categories)
{
    const char *unmatched = find_unmatched(self, categories);
    for (size_t i = 0; unmatched && i < self->coco->annotations.count; i++) {
        const int64_t id = self->coco->annotations.items[i].category;
        const int64_t *place = tu_dict_find(categories->places, &id, sizeof id);
        if (place && *place == UNKNOWN &&
            (categories->differs || place_of(categories->ids, &id, sizeof id) == UNKNOWN))
            return tu_fail("it has detections of '%s', which the truth lacks, and no class '%s'; "
                           "tread --rename-class or --drop-class makes them agree",
                           name_of(&self->own_categories, id), unmatched);
    }
    return true;
}

static bool renumber(const tu_coco_parser *self, const numbering *images,
                     const numbering *categories)
{
    tu_coco *coco = self->coco;
    const char *stranger = NULL;
    size_t kept = 0;
    for (size_t i = 0; i < coco->annotations.count; i++) {
        tu_coco_annotation one = coco->annotations.items[i];
        const int64_t *image = new_place(images, one.image);
        const int64_t *category = one.is_bad ? NULL : new_place(categories, one.category);
        if (image && *image == UNKNOWN)
            return tu_fail("it has detections in '%s', which the truth lacks or has twice",
                           name_of(&self->own_images, one.image));
        if (category && *category == UNKNOWN) {
            stranger = stranger ? stranger : name_of(&self->own_categories, one.category);
            continue;
        }
        one.image = image ? coco->images.items[*image].id : one.image;
        one.category = category ? coco->categories.items[*category].id : one.category;
        coco->annotations.items[kept++] = one;
    }
    if (stranger)
        tu_warn("left out %zu detections of classes that the truth does not name, such as '%s'",
                coco->annotations.count - kept, stranger);
    coco->annotations.count = kept;
    return true;
}

bool tu_coco_renumber(const tu_coco_parser *self)
{
    TU_SCOPE;
    numbering images;
    numbering categories;
    if (self->own_images.count == 0 && self->own_categories.count == 0)
        return true;
    self->coco->has_own_names = self->own_images.count > 0 && self->own_categories.count > 0;
    return start(&images) && start(&categories) && match_images(self, &images) &&
           match_categories(self, &categories) && check_strangers(self, &categories) &&
           renumber(self, &images, &categories);
}
