/* Shared libraries loaded on first use, so that a tool starts without paying for them.
 *
 *     #define PNG_FUNCTIONS(X) X(png_read_info) X(png_read_image)
 *     TU_LIBRARY(png, TU_SONAME_PNG, PNG_FUNCTIONS);
 *     ...
 *     if (!tu_library_load(&png_library))
 *         return false;
 *     png.png_read_info(...);
 *
 * configure defines each TU_SONAME_*, from the library whose header was found. */
#ifndef TU_CORE_LIBRARY_H
#define TU_CORE_LIBRARY_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char *soname;
    const char *const *symbols; /* Ends with NULL. */
    void *functions;            /* A struct of one pointer per symbol. */
    atomic_bool is_loaded;
} tu_library;

#define TU_LIBRARY_POINTER(function) __typeof__(function) *function;
#define TU_LIBRARY_QUOTE(function) #function
#define TU_LIBRARY_SYMBOL(function) TU_LIBRARY_QUOTE(function),

#define TU_LIBRARY(name, soname, FUNCTIONS)                                                        \
    static struct {                                                                                \
        FUNCTIONS(TU_LIBRARY_POINTER)                                                              \
    } name;                                                                                        \
    static const char *const name##_symbols[] = {FUNCTIONS(TU_LIBRARY_SYMBOL) NULL};               \
    static tu_library name##_library = {soname, name##_symbols, &name, false}

/* Fills the library's function pointers, once. Any thread may call it. */
bool tu_library_load(tu_library *library);

/* Whether the process's limits leave room for so many more bytes. It sets no error. To be asked
 * before a call into a library that aborts or hangs when an allocation fails. */
bool tu_library_has_room(size_t size);

/* Most libraries report a lack of memory as they do bad data, and --skip-bad would then drop a good
 * file. This corrects the last error if errno, cleared before the call, says so. Returns false. */
bool tu_library_blame_memory(void);

/* Set while this thread is in a library that damaged files can crash: what a tool then says. */
extern _Thread_local const char *volatile tu_library_excuse;

#endif
