#include "core/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core/text.h"

static tu_log_handler *log_handler;
static tu_log_level log_most;

void tu_log_to(tu_log_handler *handler, tu_log_level most)
{
    log_handler = handler;
    log_most = most;
}

void tu_log(tu_log_level level, const char *format, ...)
{
    if (!log_handler || level > log_most)
        return;
    char line[1200];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    tu_hide_controls(line, strlen(line), "");
    log_handler(line);
}
