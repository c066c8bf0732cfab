#include "core/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local tu_error last;

tu_error *tu_last_error(void)
{
    return &last;
}

static void store_one_line(const char *text)
{
    size_t length = 0;
    for (; text[length] && length + 1 < sizeof last.message; length++) {
        last.message[length] = text[length];
        if ((unsigned char)text[length] < ' ')
            last.message[length] = '?';
    }
    last.message[length] = '\0';
}

void tu_error_set(tu_error_kind kind, const char *format, ...)
{
    char text[sizeof last.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    last.kind = kind;
    store_one_line(text);
}

void tu_error_prefix(const char *format, ...)
{
    /* The context is kept short so that it never crowds out the cause. */
    char context[sizeof last.message / 4];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    tu_error_set(last.kind, "%s: %s", context, last.message);
}
