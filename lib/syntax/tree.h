/* Annotation documents as trees. JSON, XML and YAML all give the same kind, so that one set of
 * accessors serves every dataset format. */
#ifndef TU_SYNTAX_TREE_H
#define TU_SYNTAX_TREE_H

#include "core/array.h"
#include "io/input.h"
#include "syntax/decimal.h"

typedef enum {
    TU_TREE_NULL,
    TU_TREE_BOOL,   /* Its text is 0 or 1. */
    TU_TREE_NUMBER, /* Only in JSON: the other syntaxes leave numbers as strings. */
    TU_TREE_STRING,
    TU_TREE_LIST,
    TU_TREE_MAP,
} tu_tree_kind;

/* A node. Its descendants follow it in memory, in the document's order. */
typedef struct {
    tu_tree_kind kind;
    uint32_t line;     /* From 1; of no use in JSON. */
    const char *name;  /* "" unless it is in a map. */
    const char *text;  /* "" for a list or a map. */
    size_t count;      /* Of its children. */
    size_t span;       /* Itself and all its descendants. */
    tu_decimal number; /* Of a TU_TREE_NUMBER. */

    /* Whether YAML has the text, and the name, without quotes, so that its spelling gives its type.
     */
    bool is_plain;
    bool has_plain_name;
} tu_tree;

/* Visits a node's children; none if the node is NULL. */
#define TU_EACH_CHILD(child, parent)                                                               \
    for (const tu_tree *child = (parent) ? (parent) + 1 : NULL;                                    \
         child && child < (parent) + (parent)->span; child += child->span)

/* The first child of this name. NULL if there is none, or it is null, or the parent is NULL. */
const tu_tree *tu_tree_get(const tu_tree *parent, const char *name);

/* That child's text, or NULL. */
const char *tu_tree_text(const tu_tree *parent, const char *name);

/* Whether a map, which may be NULL, has a member of this name that is null. */
bool tu_tree_has_null(const tu_tree *map, const char *name);

/* A finite number, or a whole one, whether or not it was in quotes. `what` is for the message if
 * the node is NULL or something else. */
bool tu_tree_real(const tu_tree *node, const char *what, double *value);
bool tu_tree_int(const tu_tree *node, const char *what, int64_t *value);

/* The same for a text. */
bool tu_field_real(const char *text, const char *what, double *value);
bool tu_field_int(const char *text, const char *what, int64_t *value);

/* Whole files, as trees that the scope owns; errors name the path and the line. An XML element is
 * its text, without outer blanks unless xml:space says so, or null; or else a map of its
 * "@attributes", its children and any "#text" among them. */
const tu_tree *tu_tree_from_xml(const char *path);
const tu_tree *tu_tree_from_yaml(const char *path);

/* XML in UTF-8 and YAML that are no file, likewise. */
const tu_tree *tu_tree_from_xml_text(const char *text);
const tu_tree *tu_tree_from_yaml_text(const char *text);

/* A YAML document that is a map of these named nodes. The scope owns it. */
const tu_text *tu_tree_yaml_of(const tu_tree *const *members, size_t count);

/* An element's first child of this name in any case, even if it is empty; and an element's text, if
 * it has any. Both take and give NULL. */
const tu_tree *tu_xml_get(const tu_tree *parent, const char *name);
const char *tu_xml_text(const tu_tree *element);

bool tu_is_xml_name(const char *name);

/* One JSON value, as a tree that the scope owns. */
const tu_tree *tu_tree_from_json(tu_bytes text);

/* Appends a node's value as JSON without blanks. Numbers keep their spelling. */
void tu_tree_print_json(tu_text *json, const tu_tree *node);

/* The same as a string that the scope owns. */
const char *tu_tree_json_of(const tu_tree *node);

/* Appends a member's name, after a comma unless the text ends in an opening brace. */
void tu_tree_print_name(tu_text *json, const char *name);

/* Appends the members of a map, which may be NULL, but not those among "a|b|c". Each gets a comma
 * before it, unless the text ends in an opening brace. */
void tu_tree_print_members(tu_text *json, const tu_tree *map, const char *except);

/* Reads JSON of any size, and hands over each item of its outermost lists as a tree that lasts
 * for that call. `list` is the list's name in the document's object, or "" if the document is
 * itself the list. An error, the visitor's too, names the line. Items come in order and one at a
 * time, but on any thread and in any scope. */
typedef bool tu_tree_visitor(void *context, const char *list, const tu_tree *item);
bool tu_tree_stream_json(tu_input *input, tu_tree_visitor *visit, void *context);

/* The same, but only for the lists among "a|b|c". Any other member of the document's object is
 * handed over whole, under its name, with NULL for `list`. */
bool tu_tree_stream_members(tu_input *input, const char *lists, tu_tree_visitor *visit,
                            void *context);

/* For the parsers. The scope owns a builder, and the tree that it makes. */
typedef struct tu_tree_builder tu_tree_builder;

tu_tree_builder *tu_tree_builder_new(void);

/* Names the next node. */
bool tu_tree_name(tu_tree_builder *builder, tu_bytes name);

/* Adds a node. A list or a map takes those that follow, until it is closed. */
bool tu_tree_add(tu_tree_builder *builder, tu_tree_kind kind, tu_bytes text, uint32_t line);
bool tu_tree_add_number(tu_tree_builder *builder, tu_bytes text, const tu_decimal *number);
void tu_tree_close(tu_tree_builder *builder);

/* Sets the line of the latest child of the open list or map. */
void tu_tree_set_line(tu_tree_builder *builder, uint32_t line);

/* The tree so far, valid until the builder is used for the next. NULL if it has no node. */
const tu_tree *tu_tree_finish(tu_tree_builder *builder);

#endif
