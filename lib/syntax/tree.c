#include "syntax/tree.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/text.h"

enum { MOST_DEPTH = 200, FIRST_BLOCK = 1024 };

struct tu_tree_builder {
    TU_ARRAY(tu_tree) nodes;
    TU_ARRAY(char *) blocks; /* Of strings. Each is twice the last, and only the last is reused. */
    size_t block_size;
    size_t block_used;
    const char *next_name;
    size_t open[MOST_DEPTH]; /* And then the latest child of the innermost. */
    size_t depth;
};

static void free_blocks(void *data)
{
    const tu_tree_builder *builder = data;
    for (size_t i = 0; i < builder->blocks.count; i++)
        free(builder->blocks.items[i]);
    free(builder->blocks.items);
}

tu_tree_builder *tu_tree_builder_new(void)
{
    tu_tree_builder *builder = tu_alloc(1, sizeof *builder);
    if (!builder || !tu_array_scoped(&builder->nodes) || !tu_defer(free_blocks, builder))
        return NULL;
    builder->next_name = "";
    return builder;
}

static bool start_block(tu_tree_builder *builder, size_t needed)
{
    const size_t size = 2 * builder->block_size + needed + FIRST_BLOCK;
    if (!tu_array_push(&builder->blocks, malloc(size)))
        return false;
    if (!builder->blocks.items[builder->blocks.count - 1])
        return tu_out_of_memory(size);
    builder->block_size = size;
    builder->block_used = 0;
    return true;
}

static inline const char *keep_string(tu_tree_builder *builder, tu_bytes text)
{
    if (text.size == 0)
        return "";
    if (text.size >= builder->block_size - builder->block_used && !start_block(builder, text.size))
        return NULL;
    char *copy = builder->blocks.items[builder->blocks.count - 1] + builder->block_used;
    builder->block_used += text.size + 1;
    copy[text.size] = '\0';
    return memcpy(copy, text.data, text.size);
}

bool tu_tree_name(tu_tree_builder *builder, tu_bytes name)
{
    builder->next_name = keep_string(builder, name);
    return builder->next_name;
}

static inline __attribute__((always_inline)) tu_tree *
add_node(tu_tree_builder *builder, tu_tree_kind kind, tu_bytes text, uint32_t line)
{
    if (builder->depth == MOST_DEPTH)
        return tu_fail_null("it is nested more than %d deep", MOST_DEPTH);
    const char *kept = keep_string(builder, text);
    if (!kept || (builder->nodes.count == builder->nodes.capacity &&
                  !tu_array_reserve(&builder->nodes, builder->nodes.count + 1)))
        return NULL;
    tu_tree *node = &builder->nodes.items[builder->nodes.count++];
    *node = (tu_tree){kind, line, builder->next_name, kept, .span = 1};
    builder->next_name = "";
    if (builder->depth > 0)
        builder->nodes.items[builder->open[builder->depth - 1]].count++;
    builder->open[builder->depth] = builder->nodes.count - 1;
    builder->depth += kind == TU_TREE_LIST || kind == TU_TREE_MAP;
    return node;
}

bool tu_tree_add(tu_tree_builder *builder, tu_tree_kind kind, tu_bytes text, uint32_t line)
{
    return add_node(builder, kind, text, line);
}

bool tu_tree_add_number(tu_tree_builder *builder, tu_bytes text, const tu_decimal *number)
{
    tu_tree *node = add_node(builder, TU_TREE_NUMBER, text, 0);
    if (node) {
        node->number.dtype = number->dtype;
        node->number.as = number->as;
    }
    return node;
}

void tu_tree_close(tu_tree_builder *builder)
{
    const size_t index = builder->open[--builder->depth];
    builder->nodes.items[index].span = builder->nodes.count - index;
}

void tu_tree_set_line(tu_tree_builder *builder, uint32_t line)
{
    builder->nodes.items[builder->open[builder->depth]].line = line;
}

const tu_tree *tu_tree_finish(tu_tree_builder *builder)
{
    const size_t count = builder->nodes.count;
    builder->nodes.count = 0;
    builder->depth = 0;
    builder->next_name = "";
    builder->block_used = 0;
    return count ? builder->nodes.items : tu_fail_null("it is empty");
}

const tu_tree *tu_tree_get(const tu_tree *parent, const char *name)
{
    TU_EACH_CHILD(child, parent)
    {
        if (*child->name == *name && strcmp(child->name, name) == 0)
            return child->kind == TU_TREE_NULL ? NULL : child;
    }
    return NULL;
}

const char *tu_tree_text(const tu_tree *parent, const char *name)
{
    const tu_tree *child = tu_tree_get(parent, name);
    return child ? child->text : NULL;
}

bool tu_tree_has_null(const tu_tree *map, const char *name)
{
    TU_EACH_CHILD(member, map)
    {
        if (strcmp(member->name, name) == 0)
            return member->kind == TU_TREE_NULL;
    }
    return false;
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
    const bool is_plain = scan_whole(text, &number);
    if (is_plain)
        *value = tu_decimal_real(number);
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
    if (!node)
        return tu_fail("%s is missing", what);
    if (node->kind != TU_TREE_NUMBER)
        return tu_field_real(node->text, what, value);
    *value = tu_decimal_real(node->number);
    return isfinite(*value) || tu_field_real(node->text, what, value);
}

bool tu_tree_int(const tu_tree *node, const char *what, int64_t *value)
{
    if (!node)
        return tu_fail("%s is missing", what);
    if (node->kind != TU_TREE_NUMBER || node->number.dtype != TU_I64)
        return tu_field_int(node->text, what, value);
    *value = node->number.as.i64;
    return true;
}
