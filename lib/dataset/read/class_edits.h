/* Renaming, merging and dropping classes: what the call asks for, and what that does to a list. */
#ifndef TU_DATASET_READ_CLASS_EDITS_H
#define TU_DATASET_READ_CLASS_EDITS_H

#include "dataset/classes.h"

typedef struct tu_class_edits tu_class_edits;

/* From lists of OLD=NEW and of names, in which a backslash protects a comma, an equals sign or
 * itself. All edits happen at once, so OLD is always a source's own name. The scope owns it. */
tu_class_edits *tu_class_edits_parse(const tu_words *renames, const tu_words *drops);

bool tu_drops_classes(const tu_class_edits *self);
bool tu_is_edited(const tu_class_edits *self, const char *name);

/* NULL if the class is dropped. */
const char *tu_edited_name(const tu_class_edits *self, const char *name);

/* Fixed classes, and then those that the edits will drop or merge into them. So the list may name
 * the classes as they are before the edits or after. */
const tu_classes *tu_with_edited_classes(const tu_class_edits *self, const tu_classes *fixed);

/* The first notes that these classes exist, and is for one thread at a time. The second fails if an
 * edit names none that does. */
bool tu_class_edits_meet(tu_class_edits *self, const tu_classes *classes);
bool tu_class_edits_check(const tu_class_edits *self);

/* A counted object. Merged classes take the place and the id of one of them, their leader: the
 * one that had the new name already, else the first. */
typedef struct {
    tu_object object;
    tu_classes *before;
    tu_classes *after;
    bool renumbers;
    struct {
        int64_t place;  /* In `after`. This and the next are -1 if it is dropped. */
        int64_t leader; /* In `before`, as is the next. */
        int64_t next;   /* From a leader, this leads through its followers to -1. */
    } classes[];
} tu_class_plan;

/* The list may be NULL after a failure. */
tu_class_plan *tu_plan_classes(const tu_class_edits *self, tu_classes *before);

static inline bool tu_is_merged(const tu_class_plan *plan, int64_t index)
{
    return plan->classes[index].leader >= 0 && plan->classes[plan->classes[index].leader].next >= 0;
}

#endif
