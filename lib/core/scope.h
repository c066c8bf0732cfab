/* Clean-up scopes and counted objects.
 *
 * Whatever a function of this library creates belongs to the calling thread's innermost scope
 * and lives until that scope ends, so failure paths free nothing. The driver opens a scope
 * around each record and each parallel task. To keep an object for longer, retain it. */
#ifndef TU_CORE_SCOPE_H
#define TU_CORE_SCOPE_H

#include <stdatomic.h>

#include "core/error.h"

typedef struct {
    void (*run)(void *data);
    void *data;
} tu_cleanup;

typedef struct tu_scope {
    struct tu_scope *outer;
    tu_cleanup *cleanups;
    size_t count;
    size_t capacity;
    tu_cleanup first_cleanups[16];
} tu_scope;

void tu_scope_enter(tu_scope *scope);

/* Runs the scope's clean-ups, the newest first. */
void tu_scope_leave(tu_scope *scope);

/* Opens a scope that ends with the enclosing block, however the block is left. */
#define TU_SCOPE TU_SCOPE_AT(__LINE__)
#define TU_SCOPE_AT(line) TU_SCOPE_NAMED(line)
#define TU_SCOPE_NAMED(line)                                                                       \
    tu_scope scope_##line __attribute__((cleanup(tu_scope_leave)));                                \
    tu_scope_enter(&scope_##line)

/* Calls run(data) when the scope ends; or at once, if it fails for lack of memory. */
bool tu_defer(void (*run)(void *data), void *data);

/* Zeroed memory for `count` items, owned by the scope. */
void *tu_alloc(size_t count, size_t item_size);

/* Sets the out-of-memory error and returns NULL. */
void *tu_out_of_memory(size_t bytes);

/* The first member of every counted object. */
typedef struct {
    atomic_long references;
    void (*destroy)(void *object);
} tu_object;

/* A zeroed object whose one reference is the scope's. `destroy`, which may be NULL, frees what
 * the object holds, but not the object. */
void *tu_object_new(size_t size, void (*destroy)(void *object));

/* The same with uninitialised bytes behind it. */
void *tu_object_with_room(size_t size, size_t room, void (*destroy)(void *object));

/* Adds a reference, which the caller must release. Both accept NULL. */
void *tu_retain(void *object);
void tu_release(void *object);

/* Gives one of the caller's references to the scope. Returns the object, or NULL on failure. */
void *tu_adopt(void *object);

/* Keeps an object alive in the scope around the innermost one, to return it. Accepts NULL. */
void *tu_escape(void *object);

/* Whether anything but its one owner refers to the object. */
bool tu_is_shared(const void *object);

#endif
