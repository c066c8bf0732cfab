#include "dataset/tree.h"

#include <math.h>
#include <string.h>

#include "core/text.h"
#include "format/decimal.h"

enum { MOST_DEPTH = 200 };

/* The strings move as they grow, so nodes get their pointers last. */
typedef struct {
    size_t name;
    size_t text;
} offsets;

struct tu_tree_builder {
    TU_ARRAY(tu_tree) nodes;
    TU_ARRAY(offsets) places;
    TU_ARRAY(char) strings; /* The first is the empty one. */
    size_t next_name;
    size_t open[MOST_DEPTH];
    size_t depth;
};

tu_tree_builder *tu_tree_builder_new(void)
{
    tu_tree_builder *builder = tu_alloc(1, sizeof *builder);
    if (!builder || !tu_array_scoped(&builder->nodes) || !tu_array_scoped(&builder->places) ||
        !tu_array_scoped(&builder->strings) || !tu_array_push(&builder->strings, '\0'))
        return NULL;
    return builder;
}

static bool keep_string(tu_tree_builder *builder, tu_bytes text, size_t *offset)
{
    *offset = text.size ? builder->strings.count : 0;
    if (text.size == 0)
        return true;
    if (!tu_array_reserve(&builder->strings, *offset + text.size + 1))
        return false;
    memcpy(builder->strings.items + *offset, text.data, text.size);
    builder->strings.items[*offset + text.size] = '\0';
    builder->strings.count += text.size + 1;
    return true;
}

bool tu_tree_name(tu_tree_builder *builder, tu_bytes name)
{
    return keep_string(builder, name, &builder->next_name);
}

bool tu_tree_add(tu_tree_builder *builder, tu_tree_kind kind, tu_bytes text, uint32_t line)
{
    offsets place = {.name = builder->next_name};
    builder->next_name = 0;
    if (builder->depth == MOST_DEPTH)
        return tu_fail("it is nested more than %d deep", MOST_DEPTH);
    if (!keep_string(builder, text, &place.text) || !tu_array_push(&builder->places, place) ||
        !tu_array_push(&builder->nodes, (tu_tree){.kind = kind, .line = line, .span = 1}))
        return false;
    if (builder->depth > 0)
        builder->nodes.items[builder->open[builder->depth - 1]].count++;
    if (kind == TU_TREE_LIST || kind == TU_TREE_MAP)
        builder->open[builder->depth++] = builder->nodes.count - 1;
    return true;
}

void tu_tree_close(tu_tree_builder *builder)
{
    const size_t index = builder->open[--builder->depth];
    builder->nodes.items[index].span = builder->nodes.count - index;
}

size_t tu_tree_depth(const tu_tree_builder *builder)
{
    return builder->depth;
}

const tu_tree *tu_tree_finish(tu_tree_builder *builder)
{
    const size_t count = builder->nodes.count;
    for (size_t i = 0; i < count; i++) {
        builder->nodes.items[i].name = builder->strings.items + builder->places.items[i].name;
        builder->nodes.items[i].text = builder->strings.items + builder->places.items[i].text;
    }
    builder->nodes.count = 0;
    builder->places.count = 0;
    builder->strings.count = 1;
    return count ? builder->nodes.items : tu_fail_null("it is empty");
}

const tu_tree *tu_tree_get(const tu_tree *parent, const char *name)
{
    TU_EACH_CHILD(child, parent)
    {
        if (strcmp(child->name, name) == 0)
            return child->kind == TU_TREE_NULL ? NULL : child;
    }
    return NULL;
}

const char *tu_tree_text(const tu_tree *parent, const char *name)
{
    const tu_tree *child = tu_tree_get(parent, name);
    return child ? child->text : NULL;
}

static bool scan_whole(const char *text, tu_decimal *number)
{
    const tu_bytes bytes = {(const unsigned char *)text, strlen(text)};
    return bytes.size > 0 && tu_decimal_scan(bytes, '.', number) == bytes.size;
}

bool tu_field_real(const char *text, const char *what, double *value)
{
    if (!text || !*text)
        return tu_fail("%s has no number", what);
    tu_decimal number;
    const bool is_plain = scan_whole(text, &number) && number.dtype != TU_U64;
    if (is_plain)
        *value = number.dtype == TU_F64 ? number.as.f64 : (double)number.as.i64;
    if ((is_plain || tu_parse_real(text, value)) && isfinite(*value))
        return true;
    return tu_fail("%s is '%.60s', not a finite number", what, text);
}

bool tu_field_int(const char *text, const char *what, int64_t *value)
{
    tu_decimal number;
    if (text && scan_whole(text, &number) && number.dtype == TU_I64) {
        *value = number.as.i64;
        return true;
    }
    if (text && tu_parse_int(text, value))
        return true;
    double real = 0;
    if (!tu_field_real(text, what, &real))
        return false;
    if (real != floor(real) || fabs(real) > 0x1p53)
        return tu_fail("%s is %.60s, not a whole number of 64 bits", what, text);
    *value = (int64_t)real;
    return true;
}

bool tu_tree_real(const tu_tree *node, const char *what, double *value)
{
    return node ? tu_field_real(node->text, what, value) : tu_fail("%s is missing", what);
}

bool tu_tree_int(const tu_tree *node, const char *what, int64_t *value)
{
    return node ? tu_field_int(node->text, what, value) : tu_fail("%s is missing", what);
}
