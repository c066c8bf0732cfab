/* A long list is parsed on all threads, in pieces that are cut where an item seems to end. A piece
 * counts only if it and all before it parse as whole items, which proves the guess. From the first
 * that does not, the list is parsed in order, and that finds any error. */
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>

#include "core/threads.h"
#include "io/unicode.h"
#include "syntax/json_scan.h"
#include "syntax/json_string.h"
#include "syntax/tree.h"

enum {
    LONGEST_LIST_NAME = 60,
    ITEMS_BEFORE_SHARING = 500,
    PIECE_SIZE = 32 << 10,
    PIECES = 60,
    MOST_THREADS = 6, /* The visitor cannot keep up with more. */
};

typedef struct {
    tu_json *json;
    tu_tree_builder *builders[MOST_THREADS];
    tu_tree_visitor *visit;
    void *context;
    const char *lists; /* NULL for all, and for nothing else. */
    char list[LONGEST_LIST_NAME + 1];
} streaming;

/* Each thread visits the pieces that it has parsed, as they are in its cache, but in turn. */
typedef struct {
    const streaming *stream;
    tu_bytes pieces[PIECES];
    int count;
    atomic_int next;
    atomic_int turn; /* ENDED after a piece that did not parse, or an error. */
} sharing;

enum { ENDED = -1 };

static inline bool add_token(tu_tree_builder *builder, const tu_json *json)
{
    switch (json->kind) {
    case TU_JSON_NAME:
        return tu_tree_name(builder, json->text);
    case TU_JSON_NUMBER:
        return tu_tree_add_number(builder, json->text, &json->number);
    case TU_JSON_STRING:
        return tu_tree_add(builder, TU_TREE_STRING, json->text, 0);
    case TU_JSON_BOOL:
        return tu_tree_add(builder, TU_TREE_BOOL,
                           (tu_bytes){(const unsigned char *)"01" + json->number.as.i64, 1}, 0);
    case TU_JSON_NULL:
        return tu_tree_add(builder, TU_TREE_NULL, (tu_bytes){0}, 0);
    case TU_JSON_LIST:
        return tu_tree_add(builder, TU_TREE_LIST, (tu_bytes){0}, 0);
    case TU_JSON_OBJECT:
        return tu_tree_add(builder, TU_TREE_MAP, (tu_bytes){0}, 0);
    default:
        tu_tree_close(builder);
        return true;
    }
}

/* Builds a list, whose items each have the line where they end, within the piece. */
static bool parse_piece(tu_json *json, tu_tree_builder *builder)
{
    if (!json || !tu_tree_add(builder, TU_TREE_LIST, (tu_bytes){0}, 0))
        return false;
    while (json->at < json->end) {
        if (!tu_json_next(json) || json->depth == 0 || !add_token(builder, json))
            return false;
        if (json->depth == 1)
            tu_tree_set_line(builder, (uint32_t)json->line);
    }
    tu_tree_close(builder);
    return json->depth == 1;
}

static bool visit_piece(const streaming *self, const tu_tree *items)
{
    TU_EACH_CHILD(item, items)
    {
        if (!self->visit(self->context, self->list, item)) {
            self->json->line += item->line - 1;
            return false;
        }
    }
    return true;
}

static bool await_turn(sharing *work, int piece)
{
    while (work->turn != piece && work->turn != ENDED)
        sched_yield();
    return work->turn == piece;
}

static bool take_pieces(void *context, int64_t thread)
{
    sharing *work = context;
    tu_tree_builder *builder = work->stream->builders[thread];
    for (int piece = work->next++; piece < work->count; piece = work->next++) {
        TU_SCOPE;
        tu_json *json = tu_json_over_items(work->pieces[piece]);
        const bool is_whole = parse_piece(json, builder);
        const tu_tree *items = tu_tree_finish(builder);
        if (!await_turn(work, piece))
            break;
        if (!is_whole || !visit_piece(work->stream, items)) {
            work->turn = ENDED;
            return !is_whole;
        }
        tu_json_pass_items(work->stream->json, work->pieces[piece].size, json->line - 1);
        work->turn = piece + 1;
    }
    return true;
}

/* Visits the next items of a list, for as long as the guesses hold. */
static bool share_items(streaming *self)
{
    const int64_t threads = tu_min(tu_threads(), MOST_THREADS);
    for (int64_t i = 1; i < threads; i++) {
        if (!self->builders[i] && !(self->builders[i] = tu_tree_builder_new()))
            return false;
    }
    for (bool goes_on = threads > 1; goes_on;) {
        sharing work = {self};
        tu_bytes text;
        if (!tu_json_ahead(self->json, (size_t)PIECES * PIECE_SIZE, &text))
            return false;
        for (size_t size = 0;
             work.count < PIECES && (size = tu_json_guess_item_end(text, PIECE_SIZE));) {
            work.pieces[work.count++] = (tu_bytes){text.data, size};
            text = (tu_bytes){text.data + size, text.size - size};
        }
        if (!tu_parallel_for(tu_min(threads, work.count), take_pieces, &work))
            return false;
        goes_on = work.turn > 0;
    }
    return true;
}

static bool visit_items(streaming *self)
{
    tu_json *json = self->json;
    const int depth = json->depth;
    for (int64_t count = 0; tu_json_next(json);) {
        if (json->depth < depth)
            return true;
        if (!add_token(self->builders[0], json))
            break;
        if (json->depth > depth)
            continue;
        if (!self->visit(self->context, self->list, tu_tree_finish(self->builders[0])) ||
            (++count == ITEMS_BEFORE_SHARING && !share_items(self)))
            break;
    }
    return false;
}

static bool visit_value(streaming *self)
{
    return self->json->kind == TU_JSON_LIST ? visit_items(self) : tu_json_skip(self->json);
}

/* The builder has its name already. */
static bool visit_whole(const streaming *self, int depth)
{
    while (add_token(self->builders[0], self->json)) {
        if (self->json->depth == depth)
            return self->visit(self->context, NULL, tu_tree_finish(self->builders[0]));
        if (!tu_json_next(self->json))
            break;
    }
    return false;
}

static bool visit_member(streaming *self)
{
    tu_json *json = self->json;
    const int depth = json->depth;
    if (!self->lists)
        return tu_json_next(json) && visit_value(self);
    if (!tu_tree_name(self->builders[0], json->text) || !tu_json_next(json))
        return false;
    if (json->kind != TU_JSON_LIST || tu_choice_index(self->lists, self->list) < 0)
        return visit_whole(self, depth);
    return tu_tree_name(self->builders[0], (tu_bytes){0}) && visit_items(self);
}

static bool visit_members(streaming *self)
{
    tu_json *json = self->json;
    while (tu_json_next(json)) {
        if (json->kind == TU_JSON_OBJECT_END)
            return true;
        snprintf(self->list, sizeof self->list, "%.*s",
                 (int)tu_min((int64_t)json->text.size, LONGEST_LIST_NAME),
                 (const char *)json->text.data);
        if (!visit_member(self))
            break;
    }
    return false;
}

bool tu_tree_stream_json(tu_input *input, tu_tree_visitor *visit, void *context)
{
    return tu_tree_stream_members(input, NULL, visit, context);
}

bool tu_tree_stream_members(tu_input *input, const char *lists, tu_tree_visitor *visit,
                            void *context)
{
    TU_SCOPE;
    tu_json *json = tu_json_from(tu_utf8_input(input));
    streaming self = {json, {tu_tree_builder_new()}, visit, context, lists, ""};
    if (!json || !self.builders[0])
        return false;
    json->allows_comments = true;
    const bool ok = tu_json_next(json) &&
                    (json->kind == TU_JSON_OBJECT ? visit_members : visit_value)(&self) &&
                    tu_json_next(json);
    return ok || tu_fail_in("line %" PRId64, json->line);
}

const tu_tree *tu_tree_from_json(tu_bytes text)
{
    tu_json *json = tu_json_over(text);
    tu_tree_builder *builder = json ? tu_tree_builder_new() : NULL;
    while (builder && tu_json_next(json)) {
        if (json->kind == TU_JSON_END)
            return tu_tree_finish(builder);
        if (!add_token(builder, json))
            break;
    }
    return NULL;
}

void tu_tree_print_name(tu_text *json, const char *name)
{
    tu_text_add(json, ",", json->length == 0 || json->data[json->length - 1] != '{');
    tu_json_add_string(json, tu_string_bytes(name));
    tu_text_add(json, ":", 1);
}

void tu_tree_print_members(tu_text *json, const tu_tree *map, const char *except)
{
    TU_EACH_CHILD(member, map)
    {
        if (*except && tu_choice_index(except, member->name) >= 0)
            continue;
        tu_tree_print_name(json, member->name);
        tu_tree_print_json(json, member);
    }
}

static void print_items(tu_text *json, const tu_tree *list)
{
    TU_EACH_CHILD(item, list)
    {
        tu_text_add(json, ",", item != list + 1);
        tu_tree_print_json(json, item);
    }
}

void tu_tree_print_json(tu_text *json, const tu_tree *node)
{
    switch (node->kind) {
    case TU_TREE_NULL:
        tu_text_printf(json, "null");
        break;
    case TU_TREE_BOOL:
        tu_text_printf(json, "%s", *node->text == '1' ? "true" : "false");
        break;
    case TU_TREE_NUMBER:
        tu_text_add(json, node->text, strlen(node->text));
        break;
    case TU_TREE_STRING:
        tu_json_add_string(json, tu_string_bytes(node->text));
        break;
    case TU_TREE_LIST:
        tu_text_add(json, "[", 1);
        print_items(json, node);
        tu_text_add(json, "]", 1);
        break;
    case TU_TREE_MAP:
        tu_text_add(json, "{", 1);
        tu_tree_print_members(json, node, "");
        tu_text_add(json, "}", 1);
        break;
    }
}

const char *tu_tree_json_of(const tu_tree *node)
{
    tu_text *json = tu_text_new();
    if (json)
        tu_tree_print_json(json, node);
    return json ? tu_text_string(json) : NULL;
}
