/* The journal of a transaction: which files and folders it touches, and how far it has come. Its
 * owner holds a lock on it, so one that is not locked belongs to a run that was killed. */
#ifndef TU_IO_LEDGER_H
#define TU_IO_LEDGER_H

#include "core/array.h"

#define TU_LEDGER_FOLDER ".tu-journal"

/* These are the letters in the file. */
typedef enum {
    TU_LEDGER_STAGING = 'S',
    TU_LEDGER_COMMITTING = 'C', /* The folder may hold a mixture. */
    TU_LEDGER_DONE = 'D',
} tu_ledger_state;

typedef enum {
    TU_ENTRY_FOLDER = 'd',
    TU_ENTRY_FILE = 'f',
    TU_ENTRY_REMOVAL = 'r',
} tu_entry_kind;

typedef struct {
    tu_entry_kind kind;
    char *path;
} tu_ledger_entry;

/* A counted object. */
typedef struct {
    tu_object object;
    char *folder; /* It ends in a slash. */
    char *path;
    int fd;
    tu_ledger_state state;
    TU_ARRAY(tu_ledger_entry) entries;
} tu_ledger;

/* These two need the folder's lock. */
tu_ledger *tu_ledger_start(const char *folder);
bool tu_ledger_recover_all(const char *folder);

/* To be called before the file or folder is made. */
bool tu_ledger_add(tu_ledger *ledger, tu_entry_kind kind, const char *path);

bool tu_ledger_set_state(tu_ledger *ledger, tu_ledger_state state, bool is_durable);

/* The hidden names beside an entry's file: of its new contents, of the old, and of an empty file
 * that says that there were none. */
typedef enum { TU_NEW_FILE, TU_OLD_FILE, TU_NO_FILE } tu_hidden_kind;

typedef struct {
    char text[4096 + 64];
} tu_hidden_path;

tu_hidden_path tu_ledger_hidden(const tu_ledger *ledger, size_t index, tu_hidden_kind kind);

/* Undoes a commit that has not ended, and removes the hidden files and the journal. It allocates
 * nothing, and sets no error but errno. It needs the folder's lock. */
bool tu_ledger_close(tu_ledger *ledger);

#endif
