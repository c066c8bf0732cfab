/* VOC's elements as the members of attributes, both ways.
 *
 * An element is its text, or an object of its "@attributes", "#text" and children. Neighbours of
 * one name are a list, and a name that is taken gets a suffix such as "#2". Coordinates are in
 * box_parts: the first rows are the boxes of the list "part", and others are named by "#box":ROW,
 * or for x and y, x1 and y1 and so on by "#point":ROW, "#point1":ROW. */
#ifndef TU_DATASET_VOC_MEMBERS_H
#define TU_DATASET_VOC_MEMBERS_H

#include "dataset/write/writer.h"
#include "syntax/tree.h"

/* Those that have a place of their own. A member of such a name has the rest of that element. */
#define TU_VOC_IMAGE_ELEMENTS "folder|filename|size|segmented|object"
#define TU_VOC_OBJECT_ELEMENTS "name|pose|truncated|difficult|bndbox|polygon|robndbox"

extern const char *const tu_voc_edges[4];

bool tu_voc_is_set(const char *flag);

/* Reading. */

typedef struct {
    float edges[4];
} tu_voc_box;

typedef TU_ARRAY(tu_voc_box) tu_voc_boxes;

typedef struct {
    const tu_tree *root;
    const char **instead; /* For each node: NULL to carry it, else the member to put, or "". */
    tu_voc_boxes *parts;  /* NULL outside objects, where a box is an error. */
    size_t first_part;    /* Of the object at hand. */
    bool has_loose_coordinates;
} tu_voc_carrier;

/* An element's number, which may have a decimal comma; and the four of a box, which it takes. */
bool tu_voc_number(const tu_tree *element, double *value);
bool tu_voc_take_box(const tu_voc_carrier *self, const tu_tree *element, float box[4]);

/* Keeps an element, which may be NULL, from being carried. */
void tu_voc_take(const tu_voc_carrier *self, const tu_tree *element);

/* Appends the members for the children that were not taken. The names among `taken` get a suffix.
 */
bool tu_voc_carry(tu_voc_carrier *self, tu_text *json, const tu_tree *element, const char *taken);

/* Writing. */

typedef struct {
    tu_text *xml;
    const tu_item *item;
    const float *parts; /* The object's rows of box_parts. */
    int64_t part_count;
    bool is_in_object;
    bool has_moved; /* Since its loose coordinates were read. */
    bool has_namespaces;
} tu_voc_printer;

/* Fails unless XML can hold it. */
bool tu_voc_check_text(const char *text);

/* Notes the loss of a member that XML cannot hold. Returns true. */
bool tu_voc_leave_out(const tu_voc_printer *self, const char *name);

/* `members`, which may be NULL or anything else but a map, give the element's XML attributes. */
bool tu_voc_print_text(const tu_voc_printer *self, int depth, const char *name, const char *text,
                       const tu_tree *members);
bool tu_voc_print_start(const tu_voc_printer *self, int depth, const char *name,
                        const tu_tree *members);
void tu_voc_print_end(const tu_voc_printer *self, int depth, const char *name);
void tu_voc_print_edges(const tu_voc_printer *self, int depth, const float box[4]);

/* The elements for one member, or for all of a map's. */
bool tu_voc_print_member(const tu_voc_printer *self, int depth, const tu_tree *member);
bool tu_voc_print_members(const tu_voc_printer *self, int depth, const tu_tree *members);

/* A row of box_parts; NULL if there is no box in it. */
const float *tu_voc_part(const tu_voc_printer *self, int64_t row);

#endif
