#include "core/scope.h"

#include <stdlib.h>
#include <string.h>

#include "core/shortage.h"
#include "core/util.h"

static _Thread_local tu_scope *innermost;

void tu_scope_enter(tu_scope *scope)
{
    scope->outer = innermost;
    scope->cleanups = scope->first_cleanups;
    scope->count = 0;
    scope->capacity = TU_COUNT(scope->first_cleanups);
    innermost = scope;
}

void tu_scope_leave(tu_scope *scope)
{
    while (scope->count > 0) {
        const tu_cleanup cleanup = scope->cleanups[--scope->count];
        cleanup.run(cleanup.data);
    }
    if (scope->cleanups != scope->first_cleanups)
        free(scope->cleanups);
    innermost = scope->outer;
}

void *tu_out_of_memory(size_t bytes)
{
    tu_shortage_note();
    tu_error_set(TU_ERROR_FATAL, TU_OUT_OF_MEMORY " (%zu more bytes were needed)", bytes);
    return NULL;
}

static bool grow(tu_scope *scope)
{
    const size_t bytes = 2 * scope->capacity * sizeof(tu_cleanup);
    tu_cleanup *larger = malloc(bytes);
    if (!larger)
        return tu_out_of_memory(bytes);
    memcpy(larger, scope->cleanups, scope->count * sizeof(tu_cleanup));
    if (scope->cleanups != scope->first_cleanups)
        free(scope->cleanups);
    scope->cleanups = larger;
    scope->capacity *= 2;
    return true;
}

static bool defer_in(tu_scope *scope, void (*run)(void *data), void *data)
{
    if (scope->count == scope->capacity && !grow(scope)) {
        run(data);
        return false;
    }
    scope->cleanups[scope->count++] = (tu_cleanup){run, data};
    return true;
}

bool tu_defer(void (*run)(void *data), void *data)
{
    return defer_in(innermost, run, data);
}

void *tu_alloc(size_t count, size_t item_size)
{
    void *memory = calloc(count ? count : 1, item_size ? item_size : 1);
    if (!memory)
        return tu_out_of_memory(count * item_size);
    return tu_defer(free, memory) ? memory : NULL;
}

void *tu_object_new(size_t size, void (*destroy)(void *object))
{
    return tu_object_with_room(size, 0, destroy);
}

/* Unlike calloc, malloc has a cache for each thread. */
void *tu_object_with_room(size_t size, size_t room, void (*destroy)(void *object))
{
    tu_object *object = malloc(size + room);
    if (!object)
        return tu_out_of_memory(size + room);
    memset(object, 0, size);
    atomic_init(&object->references, 1);
    if (!tu_adopt(object))
        return NULL;
    object->destroy = destroy;
    return object;
}

void *tu_retain(void *object)
{
    if (object)
        atomic_fetch_add_explicit(&((tu_object *)object)->references, 1, memory_order_relaxed);
    return object;
}

void tu_release(void *object)
{
    tu_object *counted = object;
    if (!counted || atomic_fetch_sub_explicit(&counted->references, 1, memory_order_acq_rel) > 1)
        return;
    if (counted->destroy)
        counted->destroy(object);
    free(object);
}

void *tu_adopt(void *object)
{
    return object && tu_defer(tu_release, object) ? object : NULL;
}

void *tu_escape(void *object)
{
    return object && defer_in(innermost->outer, tu_release, tu_retain(object)) ? object : NULL;
}

bool tu_is_shared(const void *object)
{
    const tu_object *counted = object;
    return atomic_load_explicit(&counted->references, memory_order_acquire) > 1;
}
