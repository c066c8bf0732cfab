/* Items with the same dataset_attributes are of one source. Where sources differ about a member or
 * a class, the file's own counts, and else the first; but their licences are joined. */
#include "dataset/coco/head.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/element.h"
#include "dataset/attributes.h"
#include "dataset/coco/members.h"
#include "io/unicode.h"
#include "op/cast.h"
#include "syntax/json_string.h"

typedef enum {
    SOURCES,         /* From a text to the source's number. */
    OWN_SOURCES,     /* Likewise, for the items that the file had. */
    MEMBERS,         /* From a name to its position in `members`. */
    CLASSES,         /* From a name to where its members are in `pool`. */
    OWN_CLASSES,     /* Likewise, for the items that the file had. */
    SIDES,           /* From a label to where its row of box_flip_idx is in `pool`. */
    LICENCES,        /* From a licence's JSON to its id here. */
    LICENCES_BY_OLD, /* From a source and an id of its own to the id here. */
    LICENCES_TAKEN,
    DICTS
} dict;

static const tu_loss lost_members = {"the sources differ in ", ", of which only one was written",
                                     "remove " TU_DATASET_ATTRIBUTES " from the others first"};

typedef struct {
    int64_t number;
    bool is_own;
    const char *home; /* As for tu_lose. */
    tu_losses *losses;
} origin;

typedef struct {
    size_t start; /* Of its text in `pool`, with a comma and its name. */
    origin from;
} head_member;

struct tu_coco_head {
    tu_object object;
    tu_dict *dicts[DICTS];
    TU_ARRAY(head_member) members;
    tu_text *licences; /* Each after a comma. */
    tu_text *pool;     /* Of JSON values, each with a zero after it. */
    int64_t sources;
    int64_t next_licence;
};

static void destroy(void *object)
{
    tu_coco_head *self = object;
    for (int i = 0; i < DICTS; i++)
        tu_release(self->dicts[i]);
    free(self->members.items);
    tu_release(self->licences);
    tu_release(self->pool);
}

tu_coco_head *tu_coco_head_new(void)
{
    tu_coco_head *self = tu_object_new(sizeof *self, destroy);
    if (!self)
        return NULL;
    for (int i = 0; i < DICTS; i++) {
        self->dicts[i] = tu_retain(tu_dict_new());
        if (!self->dicts[i])
            return NULL;
    }
    self->licences = tu_retain(tu_text_new());
    self->pool = tu_retain(tu_text_new());
    self->next_licence = 1;
    return self->licences && self->pool ? self : NULL;
}

static int64_t *find(const tu_coco_head *self, dict which, const char *name)
{
    return tu_dict_find(self->dicts[which], name, strlen(name));
}

static bool put(const tu_coco_head *self, dict which, const char *name, int64_t value)
{
    return tu_dict_put(self->dicts[which], name, strlen(name), value);
}

/* Finds the id here for a source's own, by the licence's JSON. It stays the same if it is free. */
static bool place_licence(tu_coco_head *self, const int64_t source_and_id[2], const char *text,
                          int64_t *id)
{
    const int64_t *known = text ? find(self, LICENCES, text) : NULL;
    *id = known ? *known : source_and_id[1];
    while (!known && tu_dict_find(self->dicts[LICENCES_TAKEN], id, sizeof *id))
        *id = self->next_licence++;
    return text && put(self, LICENCES, text, *id) &&
           tu_dict_put(self->dicts[LICENCES_TAKEN], id, sizeof *id, 0) &&
           tu_dict_put(self->dicts[LICENCES_BY_OLD], source_and_id, 2 * sizeof *id, *id);
}

static bool add_licence(tu_coco_head *self, int64_t source, const tu_tree *licence)
{
    TU_SCOPE;
    const char *text = tu_tree_json_of(licence);
    if (!text)
        return false;
    const tu_tree *given = tu_tree_get(licence, "id");
    const bool is_new = !find(self, LICENCES, text);
    bool is_hash = false;
    const int64_t old[] = {source, given ? tu_coco_id(given, &is_hash) : 0};
    int64_t id = 0;
    if (!(given ? place_licence(self, old, text, &id) : put(self, LICENCES, text, 0)))
        return false;
    if (is_new && id == old[1]) {
        tu_text_printf(self->licences, ",%s", text);
    } else if (is_new) {
        tu_text_printf(self->licences, ",{\"id\":%" PRId64, id);
        tu_tree_print_members(self->licences, licence, "id");
        tu_text_add(self->licences, "}", 1);
    }
    return true;
}

/* An id that its source does not list must not come to mean another source's licence. */
static bool print_licence(tu_coco_head *self, int64_t source, const tu_tree *given, tu_text *image)
{
    bool is_hash = false;
    const int64_t old[] = {source, tu_coco_id(given, &is_hash)};
    const int64_t *known = tu_dict_find(self->dicts[LICENCES_BY_OLD], old, sizeof old);
    int64_t id = known ? *known : old[1];
    if (!known && *given->text &&
        !place_licence(self, old, tu_sprintf("unlisted %" PRId64, id), &id))
        return false;
    tu_tree_print_name(image, "license");
    if (id == old[1])
        tu_tree_print_json(image, given);
    else
        tu_text_printf(image, "%" PRId64, id);
    return true;
}

static bool add_member(tu_coco_head *self, const origin *from, const tu_tree *member)
{
    TU_SCOPE;
    if (strcmp(member->name, "licenses") == 0 && member->kind == TU_TREE_LIST) {
        TU_EACH_CHILD(licence, member)
        {
            if (!add_licence(self, from->number, licence))
                return false;
        }
        return true;
    }
    /* An empty info is what a file gets that has none. */
    if (tu_choice_index(TU_COCO_LISTS, member->name) >= 0 ||
        (strcmp(member->name, "info") == 0 && member->kind == TU_TREE_MAP && member->count == 0))
        return true;
    const head_member added = {self->pool->length, *from};
    tu_text_add(self->pool, ",", 1);
    tu_json_add_string(self->pool, tu_string_bytes(member->name));
    tu_text_add(self->pool, ":", 1);
    tu_tree_print_json(self->pool, member);
    tu_text_add(self->pool, "", 1);
    const char *pool = tu_text_string(self->pool);
    const int64_t *index = find(self, MEMBERS, member->name);
    if (!pool || !index)
        return pool && put(self, MEMBERS, member->name, (int64_t)self->members.count) &&
               tu_array_push(&self->members, added);
    head_member *earlier = &self->members.items[*index];
    const bool prevails = from->is_own && !earlier->from.is_own;
    if (strcmp(pool + earlier->start, pool + added.start) != 0)
        tu_lose(from->losses, &lost_members, prevails ? earlier->from.home : from->home,
                member->name);
    if (prevails)
        *earlier = added;
    else
        self->pool->length = added.start;
    return true;
}

static bool add_class(const tu_coco_head *self, const origin *from, const tu_tree *members)
{
    const dict which = from->is_own ? OWN_CLASSES : CLASSES;
    if (members->kind != TU_TREE_MAP || find(self, which, members->name))
        return true;
    const int64_t start = (int64_t)self->pool->length;
    tu_tree_print_json(self->pool, members);
    tu_text_add(self->pool, "", 1);
    return tu_text_string(self->pool) && put(self, which, members->name, start);
}

static const int64_t *find_class(const tu_coco_head *self, const char *name)
{
    const int64_t *own = find(self, OWN_CLASSES, name);
    return own ? own : find(self, CLASSES, name);
}

/* Gives the origin its number, which stays 0 for a record without dataset_attributes. */
static bool find_source(tu_coco_head *self, const tu_record *record, origin *from)
{
    const tu_tensor *field = tu_record_get(record, TU_DATASET_ATTRIBUTES);
    const tu_bytes text =
        field && field->dtype == TU_TEXT && field->count > 0 ? tu_text_at(field, 0) : (tu_bytes){0};
    tu_dict *sources = self->dicts[from->is_own ? OWN_SOURCES : SOURCES];
    const int64_t *known = text.size ? tu_dict_find(sources, text.data, text.size) : NULL;
    const tu_tree *attributes = NULL;
    from->number = known ? *known : 0;
    if (!known && !tu_attributes_at(record, TU_DATASET_ATTRIBUTES, 0, &attributes))
        return false;
    if (!attributes)
        return true;
    from->number = ++self->sources;
    const tu_tree *members = tu_tree_get(attributes, "coco");
    const tu_tree *classes = tu_tree_get(attributes, "classes");
    TU_EACH_CHILD(member, members)
    {
        if (!add_member(self, from, member))
            return false;
    }
    TU_EACH_CHILD(class_members, classes)
    {
        if (!add_class(self, from, class_members))
            return false;
    }
    return tu_dict_put(sources, text.data, text.size, from->number);
}

static bool note_sides(const tu_coco_head *self, const tu_item *item)
{
    tu_tensor *given = tu_record_get(item->record, TU_FLIP_INDEX);
    if (!given || given->count == 0 || !tu_record_get(item->record, "keypoints"))
        return true;
    const tu_tensor *rows = tu_convert_exactly(given, TU_I64);
    if (!rows || rows->shape.rank != 2)
        return tu_fail(TU_FLIP_INDEX " must be whole numbers, N,K");
    const int64_t count = rows->shape.dim[1];
    for (int64_t row = 0; row < item->count; row++) {
        const int64_t *label = &item->labels[row];
        const int64_t start = (int64_t)self->pool->length;
        if (tu_dict_find(self->dicts[SIDES], label, sizeof *label))
            continue;
        for (int64_t i = 0; i < count; i++)
            tu_text_printf(self->pool, "%s%" PRId64, i ? "," : "{\"flip_idx\":[",
                           ((const int64_t *)rows->data)[row * count + i]);
        tu_text_add(self->pool, "]}", sizeof "]}");
        if (!tu_text_string(self->pool) ||
            !tu_dict_put(self->dicts[SIDES], label, sizeof *label, start))
            return false;
    }
    return true;
}

bool tu_coco_head_add(tu_coco_head *self, const tu_item *item, bool is_own,
                      const tu_tree *attributes, tu_text *image)
{
    TU_SCOPE;
    /* The file that a --shard leaves keeps its head, with its other samples. */
    const bool is_piece = item->record->from.portion >= TU_SHARD_OF_DATASET;
    origin from = {0, is_own, is_piece ? NULL : item->home, item->losses};
    if (!find_source(self, item->record, &from) || !note_sides(self, item))
        return false;
    TU_EACH_CHILD(member, attributes)
    {
        if (strcmp(member->name, "license") == 0)
            return print_licence(self, from.number, member, image);
    }
    return true;
}

/* Gives NULL for no place. */
static bool from_pool(const tu_coco_head *self, const int64_t *place, const tu_tree **value)
{
    *value = place ? tu_tree_from_json(tu_string_bytes(self->pool->data + *place)) : NULL;
    return !place || *value;
}

/* Whether the pairs of `wanted` would not be found from the category's own members. */
static bool needs_sides(const tu_tree *members, const tu_tree *wanted, bool *needs)
{
    tu_coco_sides own;
    tu_coco_sides sides;
    if (!tu_coco_sides_of(wanted, &sides) || !tu_coco_sides_of(members, &own))
        return false;
    int64_t *row = tu_alloc((size_t)sides.count, sizeof *row);
    if (row)
        tu_coco_fill_sides(&own, row, sides.count);
    *needs = row && sides.count > 0 &&
             memcmp(row, sides.partners, (size_t)sides.count * sizeof *row) != 0;
    return row;
}

/* `sides` is a place in the pool, or NULL. Gives its id as JSON. */
static const char *print_category(const tu_coco_head *self, tu_text *json, const tu_class *category,
                                  const int64_t *sides)
{
    const char *twin = tu_coco_twin_name(category->name, category->id);
    const int64_t *as_twin = twin ? find_class(self, twin) : NULL;
    const tu_tree *members = NULL;
    const tu_tree *flip = NULL;
    bool needs_flip = false;
    if (!twin || !from_pool(self, as_twin ? as_twin : find_class(self, category->name), &members) ||
        !from_pool(self, sides, &flip) || (flip && !needs_sides(members, flip, &needs_flip)))
        return tu_fail_in_null("the class '%s'", category->name);
    const char *id = tu_coco_spell_id(members, category->id);
    tu_text_printf(json, "\n{\"id\":%s,\"name\":", id ? id : "");
    tu_json_add_string(json, tu_string_bytes(category->name));
    if (!tu_tree_get(members, "supercategory") && !tu_tree_has_null(members, "supercategory"))
        tu_text_printf(json, ",\"supercategory\":\"\"");
    tu_tree_print_members(json, members,
                          needs_flip ? TU_COCO_CATEGORY_MEMBERS "|flip_idx"
                                     : TU_COCO_CATEGORY_MEMBERS);
    tu_tree_print_members(json, needs_flip ? flip : NULL, "");
    tu_text_add(json, "}", 1);
    return id;
}

static bool print_members(const tu_coco_head *self, tu_text *json)
{
    const char *licences = tu_text_string(self->licences);
    if (!licences)
        return false;
    if (*licences && find(self, MEMBERS, "licenses"))
        return tu_fail("one source's licenses are a list, and another's are not");
    const bool has_info = find(self, MEMBERS, "info");
    tu_text_printf(json, has_info ? "{" : "{\"info\":{}");
    for (size_t i = 0; i < self->members.count; i++)
        tu_text_printf(json, "%s",
                       self->pool->data + self->members.items[i].start + (has_info && i == 0));
    if (!find(self, MEMBERS, "licenses"))
        tu_text_printf(json, ",\"licenses\":[%s]", licences + (*licences == ','));
    return true;
}

const char **tu_coco_head_print(const tu_coco_head *self, tu_text *json,
                                const tu_classes *categories, const int64_t *places, size_t labels)
{
    const char **ids = tu_alloc(categories->list.count, sizeof *ids);
    const int64_t **sides = tu_alloc(categories->list.count, sizeof *sides);
    if (!ids || !sides || !print_members(self, json))
        return NULL;
    for (int64_t label = 0; label < (int64_t)labels; label++)
        sides[places[label]] = tu_dict_find(self->dicts[SIDES], &label, sizeof label);
    tu_text_printf(json, ",\"categories\":[");
    for (size_t i = 0; i < categories->list.count; i++) {
        tu_text_add(json, ",", i > 0);
        ids[i] = print_category(self, json, &categories->list.items[i], sides[i]);
        if (!ids[i])
            return NULL;
    }
    tu_text_printf(json, "\n]");
    return ids;
}
