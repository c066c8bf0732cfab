/* Warnings and explanations. The library never prints: they go to the program's handler. */
#ifndef TU_CORE_LOG_H
#define TU_CORE_LOG_H

#include "core/error.h"

typedef enum {
    TU_LOG_ERROR,   /* A failure that the run survives; shown even with -q. */
    TU_LOG_WARNING, /* Shown unless -q. */
    TU_LOG_VERBOSE, /* Shown with -v. */
} tu_log_level;

/* Receives one line without control characters, from any thread. */
typedef void tu_log_handler(const char *line);

/* Sends messages up to the level `most` to the handler. Until then they are dropped. */
void tu_log_to(tu_log_handler *handler, tu_log_level most);

void tu_log(tu_log_level level, const char *format, ...) TU_PRINTF(2);

#define tu_warn(...) tu_log(TU_LOG_WARNING, __VA_ARGS__)
#define tu_explain(...) tu_log(TU_LOG_VERBOSE, __VA_ARGS__)

#endif
