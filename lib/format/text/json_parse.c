/* Builds a record from JSON's tokens, with no tree in between. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "format/member.h"
#include "format/text/json_text.h"
#include "io/bounds.h"
#include "syntax/json_scan.h"

enum { MOST_NESTED_OBJECTS = 32, UNKNOWN = -1 };

/* The value that is being read. */
typedef struct {
    int depth;                 /* Of the open lists. */
    int64_t seen[TU_MAX_RANK]; /* Items so far in each. */
    tu_shape shape;            /* An axis is UNKNOWN until its first list ends. */
    bool has_rank;             /* An element or an empty list has settled it. */
    size_t booleans;
} nesting;

typedef struct {
    tu_object object;
    tu_record *record;
    tu_text *name;
    size_t name_starts[MOST_NESTED_OBJECTS];
    int objects;
    nesting value;
    tu_decimals *numbers;
    tu_text *strings; /* End to end. */
    TU_ARRAY(size_t) string_ends;
} builder;

static void destroy(void *object)
{
    free(((builder *)object)->string_ends.items);
}

static tu_tensor *text_tensor(const builder *self)
{
    const size_t *ends = self->string_ends.items;
    int64_t width = 0;
    for (size_t i = 0, start = 0; i < self->string_ends.count; start = ends[i++])
        width = tu_max(width, (int64_t)(ends[i] - start));
    const char *all = tu_text_string(self->strings);
    if (!tu_check_padding((int64_t)self->string_ends.count, width, (int64_t)self->strings->length))
        return NULL;
    tu_tensor *text = all ? tu_tensor_new_text((size_t)width, &self->value.shape) : NULL;
    for (size_t i = 0, start = 0; text && i < self->string_ends.count; start = ends[i++])
        memcpy((char *)text->data + i * text->item_size, all + start, ends[i] - start);
    return text;
}

static tu_tensor *finished_tensor(const builder *self, const char *name)
{
    const tu_shape *shape = &self->value.shape;
    const size_t count = self->numbers->values.count;
    if (self->string_ends.count > 0)
        return count ? tu_fail_null("a list mixes text with other values") : text_tensor(self);
    /* An empty list tells nothing of later axes, but those of boxes are known. */
    if (count == 0 && shape->rank == 1 && strcmp(name, "boxes") == 0)
        return tu_tensor_new(TU_F64, TU_SHAPE(0, 4));
    if (count == 0)
        return tu_tensor_new(TU_F64, shape);
    if (self->value.booleans < count)
        return tu_decimals_tensor(self->numbers, shape);
    tu_tensor *truths = tu_tensor_new(TU_BOOL, shape);
    for (size_t i = 0; truths && i < count; i++)
        ((uint8_t *)truths->data)[i] = self->numbers->values.items[i].i64 != 0;
    return truths;
}

/* After an element or a list. */
static bool end_item(builder *self)
{
    if (self->value.depth > 0) {
        self->value.seen[self->value.depth - 1]++;
        return true;
    }
    TU_SCOPE;
    const char *name = self->objects ? tu_text_string(self->name) : "x";
    if (!name || !tu_record_add(self->record, name, finished_tensor(self, name)))
        return false;
    self->record->is_bare = self->objects == 0;
    self->value = (nesting){0};
    self->numbers->dtype = TU_I64;
    self->numbers->values.count = 0;
    self->strings->length = 0;
    self->string_ends.count = 0;
    return true;
}

static bool settle_rank(nesting *value)
{
    value->has_rank = true;
    return value->depth == value->shape.rank || tu_fail("its lists are nested unevenly");
}

static bool add_number(builder *self, tu_decimal number)
{
    return settle_rank(&self->value) && tu_decimals_add(self->numbers, number) && end_item(self);
}

static bool add_string(builder *self, tu_bytes string)
{
    tu_text_add(self->strings, string.data, string.size);
    return settle_rank(&self->value) && tu_array_push(&self->string_ends, self->strings->length) &&
           end_item(self);
}

static bool start_object(builder *self)
{
    if (self->value.depth > 0)
        return tu_fail("a list of objects is no tensor; if this is a COCO dataset, use tread");
    if (self->objects == MOST_NESTED_OBJECTS)
        return tu_fail("objects are nested more than %d deep", MOST_NESTED_OBJECTS);
    if (self->name->length > 0 && !tu_check_outer_name(self->name->data))
        return false;
    if (self->objects > 0)
        tu_text_add(self->name, "/", 1);
    self->name_starts[self->objects++] = self->name->length;
    return true;
}

static bool start_member(builder *self, tu_bytes name)
{
    if (memchr(name.data, 0, name.size))
        return tu_fail("a name has a zero byte");
    self->name->length = self->name_starts[self->objects - 1];
    if (self->name->data)
        self->name->data[self->name->length] = '\0';
    tu_text_add(self->name, name.data, name.size);
    return true;
}

static bool start_list(nesting *value)
{
    if (value->depth == value->shape.rank) {
        if (value->has_rank)
            return tu_fail("its lists are nested unevenly");
        if (value->depth == TU_MAX_RANK)
            return tu_fail("its lists are nested more than %d deep", TU_MAX_RANK);
        value->shape.dim[value->shape.rank++] = UNKNOWN;
    }
    value->seen[value->depth++] = 0;
    return true;
}

static bool end_list(builder *self)
{
    const int64_t seen = self->value.seen[--self->value.depth];
    int64_t *size = &self->value.shape.dim[self->value.depth];
    if (*size != UNKNOWN && *size != seen)
        return tu_fail("its lists are ragged: one has %" PRId64 " items and another %" PRId64,
                       *size, seen);
    *size = seen;
    self->value.has_rank = true;
    return end_item(self);
}

static bool take_token(builder *self, const tu_json *json)
{
    switch (json->kind) {
    case TU_JSON_STRING:
        return add_string(self, json->text);
    case TU_JSON_NAME:
        return start_member(self, json->text);
    case TU_JSON_LIST:
        return start_list(&self->value);
    case TU_JSON_LIST_END:
        return end_list(self);
    case TU_JSON_OBJECT:
        return start_object(self);
    case TU_JSON_OBJECT_END:
        self->objects--;
        return true;
    default:
        self->value.booleans += json->kind == TU_JSON_BOOL;
        return add_number(self, json->number);
    }
}

/* After a name: passes over its value unless that is wanted. */
static bool pass_unwanted(const builder *self, tu_json *json, const char *member, tu_text *passed)
{
    const char *name = tu_text_string(self->name);
    if (!name || tu_leads_to_member(name, member))
        return name;
    tu_pass_member(passed, name);
    return tu_json_next(json) && tu_json_skip(json);
}

tu_record *tu_json_parse(tu_bytes text)
{
    return tu_json_parse_member(text, NULL);
}

tu_record *tu_json_parse_member(tu_bytes text, const char *member)
{
    TU_SCOPE;
    tu_json *json = tu_json_over(text);
    builder *self = tu_object_new(sizeof *self, destroy);
    if (!json || !self)
        return NULL;
    self->record = tu_record_new();
    self->name = tu_text_new();
    self->numbers = tu_decimals_new();
    self->strings = tu_text_new();
    tu_text *passed = member ? tu_text_new() : NULL;
    if ((member && !passed) || !self->record || !self->name || !self->numbers || !self->strings)
        return NULL;
    while (tu_json_next(json)) {
        if (json->kind == TU_JSON_END)
            return tu_keep_member(self->record, member, passed) ? tu_escape(self->record) : NULL;
        if (!take_token(self, json) ||
            (member && json->kind == TU_JSON_NAME && !pass_unwanted(self, json, member, passed)))
            return self->name->length ? tu_fail_in_null("field '%.100s'", self->name->data) : NULL;
    }
    return NULL;
}

bool tu_json_shape(const tu_tensor *list, tu_shape *shape)
{
    if (!list || list->shape.rank != 1 || list->count > TU_MAX_RANK ||
        (list->count > 0 && list->dtype != TU_I64))
        return false;
    *shape = (tu_shape){.rank = (int)list->count};
    for (int axis = 0; axis < shape->rank; axis++) {
        shape->dim[axis] = ((const int64_t *)list->data)[axis];
        if (shape->dim[axis] < 0)
            return false;
    }
    return true;
}
