#include "core/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core/text.h"

static _Thread_local tu_error last;

tu_error *tu_last_error(void)
{
    return &last;
}

void tu_error_set(tu_error_kind kind, const char *format, ...)
{
    char text[sizeof last.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    last.kind = kind;
    tu_hide_controls(text, strlen(text), "");
    memcpy(last.message, text, strlen(text) + 1);
}

void tu_error_prefix(const char *format, ...)
{
    /* The context is kept short so that it never crowds out the cause. */
    char context[sizeof last.message / 4];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    /* A file that is read late names itself, and its reader may do so too. */
    const size_t length = strlen(context);
    if (strncmp(last.message, context, length) != 0 || strncmp(last.message + length, ": ", 2) != 0)
        tu_error_set(last.kind, "%s: %s", context, last.message);
}
