#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <yajl/yajl_parse.h>

#include "dataset/text_file.h"
#include "dataset/tree.h"

enum { CHUNK = 1 << 20 };

typedef struct {
    yajl_handle yajl;
    tu_tree_builder *builder;
    int64_t line; /* Where the current chunk starts. */

    /* What lies outside the items. */
    tu_tree_visitor *visit;
    void *context;
    size_t outer_depth;
    size_t list_depth; /* Of the list whose items are being visited, else 0. */
    char list[64];
} parser;

static bool is_outside(const parser *self)
{
    return self->list_depth == 0;
}

static bool end_value(parser *self)
{
    if (tu_tree_depth(self->builder) > 0)
        return true;
    return self->visit(self->context, self->list, tu_tree_finish(self->builder));
}

static int add_scalar(parser *self, tu_tree_kind kind, const void *text, size_t size)
{
    return is_outside(self) ||
           (tu_tree_add(self->builder, kind, (tu_bytes){text, size}, 0) && end_value(self));
}

static int open_container(parser *self, tu_tree_kind kind)
{
    if (!is_outside(self))
        return tu_tree_add(self->builder, kind, (tu_bytes){0}, 0);
    if (++self->outer_depth <= 2 && kind == TU_TREE_LIST)
        self->list_depth = self->outer_depth;
    return true;
}

static int on_close(void *context)
{
    parser *self = context;
    if (tu_tree_depth(self->builder) > 0) {
        tu_tree_close(self->builder);
        return end_value(self);
    }
    self->outer_depth--;
    self->list_depth = 0;
    return true;
}

static int on_null(void *context)
{
    return add_scalar(context, TU_TREE_NULL, "", 0);
}

static int on_bool(void *context, int value)
{
    return add_scalar(context, TU_TREE_BOOL, value ? "1" : "0", 1);
}

static int on_number(void *context, const char *text, size_t size)
{
    return add_scalar(context, TU_TREE_NUMBER, text, size);
}

static int on_string(void *context, const unsigned char *text, size_t size)
{
    return add_scalar(context, TU_TREE_STRING, text, size);
}

static int on_map(void *context)
{
    return open_container(context, TU_TREE_MAP);
}

static int on_list(void *context)
{
    return open_container(context, TU_TREE_LIST);
}

static int on_key(void *context, const unsigned char *text, size_t size)
{
    parser *self = context;
    if (!is_outside(self))
        return tu_tree_name(self->builder, (tu_bytes){text, size});
    snprintf(self->list, sizeof self->list, "%.*s", (int)tu_min((int64_t)size, 60), text);
    return true;
}

static void free_yajl(void *yajl)
{
    yajl_free(yajl);
}

static parser *new_parser(void)
{
    static const yajl_callbacks callbacks = {on_null,   on_bool,   NULL,    NULL,
                                             on_number, on_string, on_map,  on_key,
                                             on_close,  on_list,   on_close};
    parser *self = tu_alloc(1, sizeof *self);
    if (!self)
        return NULL;
    self->line = 1;
    self->builder = tu_tree_builder_new();
    self->yajl = self->builder ? yajl_alloc(&callbacks, NULL, self) : NULL;
    if (!self->yajl)
        return tu_out_of_memory(sizeof *self);
    yajl_config(self->yajl, yajl_allow_comments, 1);
    return tu_defer(free_yajl, self->yajl) ? self : NULL;
}

static int64_t count_lines(const unsigned char *text, size_t size)
{
    int64_t count = 0;
    for (const unsigned char *at = text; (at = memchr(at, '\n', size - (size_t)(at - text))); at++)
        count++;
    return count;
}

/* An empty chunk is the end. On failure, `line` is where it happened. */
static bool feed(parser *self, tu_bytes chunk)
{
    const yajl_status status = chunk.size ? yajl_parse(self->yajl, chunk.data, chunk.size)
                                          : yajl_complete_parse(self->yajl);
    if (chunk.size > 0)
        self->line +=
            count_lines(chunk.data, status == yajl_status_ok ? chunk.size
                                                             : yajl_get_bytes_consumed(self->yajl));
    if (status == yajl_status_error) {
        unsigned char *message = yajl_get_error(self->yajl, 0, NULL, 0);
        const char *text = message ? (const char *)message : "";
        tu_error_set(TU_ERROR_DATA, "bad JSON: %.*s", (int)strcspn(text, "\n"), text);
        yajl_free_error(self->yajl, message);
    }
    return status == yajl_status_ok;
}

bool tu_tree_stream_json(tu_input *input, tu_tree_visitor *visit, void *context)
{
    parser *self = new_parser();
    input = tu_utf8_input(input);
    if (!self || !input)
        return false;
    self->visit = visit;
    self->context = context;
    tu_bytes chunk;
    do {
        if (!tu_input_peek(input, 1, &chunk))
            return false;
        chunk.size = (size_t)tu_min((int64_t)chunk.size, CHUNK);
        if (!feed(self, chunk))
            return tu_fail_in("line %" PRId64, self->line);
        tu_input_advance(input, chunk.size);
    } while (chunk.size > 0);
    return true;
}
