/* Errors: a function that fails returns false or NULL and leaves a message for its thread. */
#ifndef TU_CORE_ERROR_H
#define TU_CORE_ERROR_H

#include <stdbool.h>
#include <stddef.h>

#define TU_PRINTF(at) __attribute__((format(printf, at, (at) + 1)))

typedef enum {
    TU_ERROR_NONE,
    TU_ERROR_DATA,   /* One record or file is bad; --skip-bad may go on without it. */
    TU_ERROR_USAGE,  /* The call is wrong. */
    TU_ERROR_FATAL,  /* Output, memory or an earlier stage failed; never skipped. */
    TU_ERROR_CLOSED, /* Nobody reads the output any more. */
} tu_error_kind;

typedef struct {
    tu_error_kind kind;
    char message[1024];
} tu_error;

/* The calling thread's last error. It may be copied, and assigned back later. */
tu_error *tu_last_error(void);

/* Replaces the last error. Control characters become '?', so that it is one safe line. */
void tu_error_set(tu_error_kind kind, const char *format, ...) TU_PRINTF(2);

/* Puts "CONTEXT: " before the last error's message. */
void tu_error_prefix(const char *format, ...) TU_PRINTF(1);

static inline bool tu_false(void)
{
    return false;
}

static inline void *tu_null(void)
{
    return NULL;
}

/* For return statements. They are macros so that analysers see the value. */
#define tu_fail(...) (tu_error_set(TU_ERROR_DATA, __VA_ARGS__), tu_false())
#define tu_fail_null(...) (tu_error_set(TU_ERROR_DATA, __VA_ARGS__), tu_null())
#define tu_fail_usage(...) (tu_error_set(TU_ERROR_USAGE, __VA_ARGS__), tu_false())
#define tu_fail_usage_null(...) (tu_error_set(TU_ERROR_USAGE, __VA_ARGS__), tu_null())
#define tu_fail_fatal(...) (tu_error_set(TU_ERROR_FATAL, __VA_ARGS__), tu_false())
#define tu_fail_in(...) (tu_error_prefix(__VA_ARGS__), tu_false())
#define tu_fail_in_null(...) (tu_error_prefix(__VA_ARGS__), tu_null())

#endif
