/* Where toptim is in its input. The checkpoint of a run that was cut short keeps that, and the
 * input of the run that resumes is held against it. */
#ifndef TU_TRAIN_BOOKMARK_H
#define TU_TRAIN_BOOKMARK_H

#include "core/record.h"

typedef struct {
    int64_t taken; /* Records of the whole input; 0 if there is no bookmark. */
    int64_t first; /* Hashes of the first and the last of them. */
    int64_t last;
} tu_bookmark;

/* How a call reads its input. */
typedef struct {
    tu_bookmark saved; /* The checkpoint's. */
    int64_t skip;      /* Its --skip, or -1. */
    int64_t absent;    /* How many records of the whole input come before this call's. */
    int64_t first;     /* The hash of the first of all. */
} tu_reading;

/* Moves it out of the parameters, and adds it to a checkpoint. */
bool tu_take_bookmark(tu_record *params, tu_bookmark *bookmark);
bool tu_add_bookmark(const tu_bookmark *bookmark, tu_record *checkpoint);

/* For each record, before anything is done with it. Fails if the input does not go on at the saved
 * bookmark; else gives the bookmark for when the record has been taken. */
bool tu_follow_input(tu_reading *reading, const tu_record *record, int64_t position,
                     tu_bookmark *next);

#endif
