/* A dataset's classes: their names in order, and perhaps its own ids for them. */
#ifndef TU_DATASET_CLASSES_H
#define TU_DATASET_CLASSES_H

#include "core/hash.h"
#include "core/record.h"
#include "syntax/tree.h"

#define TU_NO_CLASS_ID INT64_MIN

/* Where classes have only numbers, each one up to the largest becomes a class. */
enum { TU_MOST_NUMBERED_CLASSES = 1 << 20 };

typedef struct {
    char *name;
    int64_t id;
    bool is_repeat; /* It is the same class as the first of its name. */
} tu_class;

/* A counted object. Two classes may share a name, but never an id. */
typedef struct {
    tu_object object;
    TU_ARRAY(tu_class) list;
    tu_dict *by_name;
    tu_dict *by_id;
    tu_dict *aliases; /* NULL, or a label map's ids by the names that display names hide. */
    int64_t largest_id;
    bool has_ids;   /* Else they count from 1. */
    bool is_sorted; /* The dataset has no order of its own, so they go by name. */
} tu_classes;

tu_classes *tu_classes_new(void);

/* Appends a class. If the id is TU_NO_CLASS_ID or taken, it gets the next free one. */
bool tu_classes_add(tu_classes *classes, const char *name, int64_t id);

/* The index of the first with this name, or with this id; else -1. */
int64_t tu_classes_find(const tu_classes *classes, const char *name);
int64_t tu_classes_find_id(const tu_classes *classes, int64_t id);

/* Gives the index of a name, which is appended if it is new; -1 on failure. */
int64_t tu_classes_intern(tu_classes *classes, const char *name);

/* Appends classes named by their numbers, until there are `count`. */
bool tu_classes_extend(tu_classes *classes, int64_t count);

/* Appends those of `others` that are new. `places`, unless NULL, gets the index of each. */
bool tu_classes_merge(tu_classes *classes, const tu_classes *others, int64_t *places);

/* New lists, in another order. */
tu_classes *tu_classes_by_name(const tu_classes *classes);
tu_classes *tu_classes_by_id(const tu_classes *classes);

/* The list in a record's `classes` and `class_ids`. In the second, classes of one name are one
 * class, unless the record's dataset had them apart. */
tu_classes *tu_classes_as_listed(const tu_record *record);
tu_classes *tu_classes_of_record(const tu_record *record);

/* The names that several classes have, as a JSON list, or ""; and the step that notes them in a
 * record's dataset_attributes, which keeps those classes apart. */
#define TU_NAMESAKES "namesakes"
const char *tu_classes_namesakes(const tu_classes *classes);
bool tu_note_namesakes(tu_record *record, const char *namesakes);

/* A record with `classes`, and `class_ids` if there are ids. */
tu_record *tu_classes_record(const tu_classes *classes);

/* A record with only another's `classes` and `class_ids`, and whether two have the same. The
 * second may be NULL, which has none. */
tu_record *tu_classes_in(const tu_record *record);
bool tu_has_same_classes(const tu_record *record, const tu_record *other);
bool tu_has_same_field(const tu_record *record, const tu_record *other, const char *name);

/* Reads a name per line; or by the extension, the names of a YOLO dataset's YAML, a TensorFlow
 * label map (.pbtxt) or Hugging Face's config.json. Errors name the path. */
tu_classes *tu_classes_load(const char *path);

/* From YOLO's `names`: a list, or a map from numbers. */
tu_classes *tu_classes_from_yaml(const tu_tree *names);

#endif
