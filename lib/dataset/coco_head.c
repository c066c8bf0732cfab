/* Items with the same dataset_attributes are of one source. Where sources differ about a member or
 * a class, the first counts; but their licences are joined. */
#include "dataset/coco_head.h"

#include <inttypes.h>
#include <string.h>

#include "core/element.h"
#include "core/log.h"
#include "dataset/attributes.h"
#include "dataset/coco_members.h"
#include "format/json_text.h"
#include "format/unicode.h"
#include "op/cast.h"

typedef enum {
    SOURCES,         /* From a text to the source's number. */
    MEMBERS,         /* From a name to the hash of its value. */
    CLASSES,         /* From a name to where its members are in `pool`. */
    SIDES,           /* From a label to where its row of box_flip_idx is in `pool`. */
    LICENCES,        /* From a licence's JSON to its id here. */
    LICENCES_BY_OLD, /* From a source and an id of its own to the id here. */
    LICENCES_TAKEN,
    TABLES
} table;

struct tu_coco_head {
    tu_object object;
    tu_table *tables[TABLES];
    tu_text *members;  /* Each after a comma. */
    tu_text *licences; /* Likewise. */
    tu_text *pool;     /* Of JSON values, each with a zero after it. */
    int64_t sources;
    int64_t next_licence;
};

static void destroy(void *object)
{
    tu_coco_head *self = object;
    for (int i = 0; i < TABLES; i++)
        tu_release(self->tables[i]);
    tu_release(self->members);
    tu_release(self->licences);
    tu_release(self->pool);
}

tu_coco_head *tu_coco_head_new(void)
{
    tu_coco_head *self = tu_object_new(sizeof *self, destroy);
    if (!self)
        return NULL;
    for (int i = 0; i < TABLES; i++) {
        self->tables[i] = tu_retain(tu_table_new());
        if (!self->tables[i])
            return NULL;
    }
    self->members = tu_retain(tu_text_new());
    self->licences = tu_retain(tu_text_new());
    self->pool = tu_retain(tu_text_new());
    self->next_licence = 1;
    return self->members && self->licences && self->pool ? self : NULL;
}

static int64_t *find(const tu_coco_head *self, table which, const char *name)
{
    return tu_table_find(self->tables[which], name, strlen(name));
}

static bool put(const tu_coco_head *self, table which, const char *name, int64_t value)
{
    return tu_table_put(self->tables[which], name, strlen(name), value);
}

/* Finds the id here for a source's own, by the licence's JSON. It stays the same if it is free. */
static bool place_licence(tu_coco_head *self, const int64_t source_and_id[2], const char *text,
                          int64_t *id)
{
    const int64_t *known = text ? find(self, LICENCES, text) : NULL;
    *id = known ? *known : source_and_id[1];
    while (!known && tu_table_find(self->tables[LICENCES_TAKEN], id, sizeof *id))
        *id = self->next_licence++;
    return text && put(self, LICENCES, text, *id) &&
           tu_table_put(self->tables[LICENCES_TAKEN], id, sizeof *id, 0) &&
           tu_table_put(self->tables[LICENCES_BY_OLD], source_and_id, 2 * sizeof *id, *id);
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
    const int64_t *known = tu_table_find(self->tables[LICENCES_BY_OLD], old, sizeof old);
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

static bool add_member(tu_coco_head *self, int64_t source, const tu_tree *member)
{
    TU_SCOPE;
    if (strcmp(member->name, "licenses") == 0 && member->kind == TU_TREE_LIST) {
        TU_EACH_CHILD(licence, member)
        {
            if (!add_licence(self, source, licence))
                return false;
        }
        return true;
    }
    const char *text = tu_tree_json_of(member);
    if (!text || tu_choice_index(TU_COCO_LISTS, member->name) >= 0)
        return text;
    const int64_t hash = (int64_t)tu_hash_string(0, text);
    const int64_t *earlier = find(self, MEMBERS, member->name);
    if (earlier && *earlier != hash)
        tu_warn("the sources differ in '%s'; it is written as the first has it", member->name);
    if (!earlier) {
        tu_tree_print_name(self->members, member->name);
        tu_text_printf(self->members, "%s", text);
    }
    return put(self, MEMBERS, member->name, hash);
}

static bool add_class(const tu_coco_head *self, const tu_tree *members)
{
    if (members->kind != TU_TREE_MAP || find(self, CLASSES, members->name))
        return true;
    const int64_t start = (int64_t)self->pool->length;
    tu_tree_print_json(self->pool, members);
    tu_text_add(self->pool, "", 1);
    return tu_text_string(self->pool) && put(self, CLASSES, members->name, start);
}

/* Records without dataset_attributes are of the source 0. */
static bool find_source(tu_coco_head *self, const tu_record *record, int64_t *source)
{
    const tu_tensor *field = tu_record_get(record, TU_DATASET_ATTRIBUTES);
    const tu_bytes text =
        field && field->dtype == TU_TEXT && field->count > 0 ? tu_text_at(field, 0) : (tu_bytes){0};
    const int64_t *known =
        text.size ? tu_table_find(self->tables[SOURCES], text.data, text.size) : NULL;
    const tu_tree *attributes = NULL;
    *source = known ? *known : 0;
    if (!known && !tu_attributes_at(record, TU_DATASET_ATTRIBUTES, 0, &attributes))
        return false;
    if (!attributes)
        return true;
    *source = ++self->sources;
    const tu_tree *members = tu_tree_get(attributes, "coco");
    const tu_tree *classes = tu_tree_get(attributes, "classes");
    TU_EACH_CHILD(member, members)
    {
        if (!add_member(self, *source, member))
            return false;
    }
    TU_EACH_CHILD(class_members, classes)
    {
        if (!add_class(self, class_members))
            return false;
    }
    return tu_table_put(self->tables[SOURCES], text.data, text.size, *source);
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
        if (tu_table_find(self->tables[SIDES], label, sizeof *label))
            continue;
        for (int64_t i = 0; i < count; i++)
            tu_text_printf(self->pool, "%s%" PRId64, i ? "," : "{\"flip_idx\":[",
                           ((const int64_t *)rows->data)[row * count + i]);
        tu_text_add(self->pool, "]}", sizeof "]}");
        if (!tu_text_string(self->pool) ||
            !tu_table_put(self->tables[SIDES], label, sizeof *label, start))
            return false;
    }
    return true;
}

bool tu_coco_head_add(tu_coco_head *self, const tu_item *item, const tu_tree *attributes,
                      tu_text *image)
{
    TU_SCOPE;
    int64_t source = 0;
    if (!find_source(self, item->record, &source) || !note_sides(self, item))
        return false;
    TU_EACH_CHILD(member, attributes)
    {
        if (strcmp(member->name, "license") == 0)
            return print_licence(self, source, member, image);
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
    const int64_t *as_twin = twin ? find(self, CLASSES, twin) : NULL;
    const tu_tree *members = NULL;
    const tu_tree *flip = NULL;
    bool needs_flip = false;
    if (!twin ||
        !from_pool(self, as_twin ? as_twin : find(self, CLASSES, category->name), &members) ||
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
    const char *members = tu_text_string(self->members);
    const char *licences = tu_text_string(self->licences);
    if (!members || !licences)
        return false;
    if (*licences && find(self, MEMBERS, "licenses"))
        return tu_fail("one source's licenses are a list, and another's are not");
    tu_text_printf(json, "{%s", find(self, MEMBERS, "info") ? members + 1 : "\"info\":{}");
    tu_text_printf(json, "%s", find(self, MEMBERS, "info") ? "" : members);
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
        sides[places[label]] = tu_table_find(self->tables[SIDES], &label, sizeof label);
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
