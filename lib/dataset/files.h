/* Finding a dataset's files. The scope owns every result. */
#ifndef TU_DATASET_FILES_H
#define TU_DATASET_FILES_H

#include "core/array.h"
#include "core/hash.h"
#include "core/util.h"
#include "dataset/names.h"

/* A folder's entries, bytewise, without dot-files. */
typedef struct {
    const char *name;
    bool is_folder;
} tu_entry;

typedef TU_ARRAY(tu_entry) tu_entries;

const tu_entries *tu_list_folder(const char *folder);

/* The name of the first entry that is among these, or has such an extension; else NULL. */
const char *tu_entry_named(const tu_entries *entries, const char *names);
const char *tu_entry_with_extension(const tu_entries *entries, const char *extensions);

/* A file of a dataset. The members after `path` are for its reader to use. */
typedef struct {
    const char *key;
    const char *path;
    const char *annotation; /* The file that has it, if each sample has its own. */
    int64_t number;
    const char *split;    /* The name of the part that it is in; NULL if the dataset has none. */
    const char *mask_key; /* NULL if its mask has its own key. */
    const char *document; /* The annotation file that it shares with others; may be NULL. */
    const char *also_in;  /* Another part that lists it; mostly NULL. */
} tu_sample;

typedef TU_ARRAY(tu_sample) tu_samples;

tu_samples *tu_samples_new(void);

/* Sorts bytewise by key, and finds the first with a key among those so sorted. */
void tu_samples_sort(tu_samples *samples);
tu_sample *tu_samples_find(const tu_samples *samples, const char *key);

/* The files with these extensions anywhere below a folder, sorted, but not those in the folder
 * `except`, which may be NULL. */
tu_samples *tu_samples_below(const char *folder, const char *extensions, const char *except);

/* The same, but none if the folder is missing. It may be NULL after a failure. */
tu_samples *tu_samples_if_any(const char *folder, const char *extensions);

/* Files and folders, by whichever path they are named; but a link to a file is one of its own. A
 * path that is NULL or leads nowhere is in none. */
typedef struct {
    tu_dict *identities;
    TU_ARRAY(const char *) paths;
} tu_file_set;

tu_file_set *tu_file_set_new(void);

/* The path must outlive the set. */
bool tu_file_set_add(tu_file_set *set, const char *path);
bool tu_file_set_has(const tu_file_set *set, const char *path);

#endif
