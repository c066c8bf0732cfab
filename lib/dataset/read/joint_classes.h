/* One list of classes for the samples of several datasets, in which classes are matched by name. */
#ifndef TU_DATASET_READ_JOINT_CLASSES_H
#define TU_DATASET_READ_JOINT_CLASSES_H

#include "dataset/classes.h"

typedef struct tu_joint_classes tu_joint_classes;

/* Any of the lists may be NULL, and so may `fixed`, which else gives the names and their order.
 * The scope owns the result. */
tu_joint_classes *tu_joint_classes_new(const tu_classes *const *lists, size_t count,
                                       const tu_classes *fixed);

/* For a packed sample that brings its own list, which may have classes that were not known at the
 * start. They go at the end, so no label changes its meaning. Samples must come in order. */
bool tu_joint_classes_widen(tu_joint_classes *self, tu_record *packed);

/* Gives a loaded sample the joint classes, and labels to match, on any thread. `names` are those
 * of its dataset, unless it has its own; NULL leaves it alone, if the classes are not fixed. */
bool tu_joint_classes_apply(const tu_joint_classes *self, const tu_tensor *names,
                            tu_record *record);

#endif
