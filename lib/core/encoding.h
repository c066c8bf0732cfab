/* What --encoding says of the text files that a stage opens. It is kept for each thread, as the
 * locale is, and the tasks of a parallel loop have that of the thread that started it. */
#ifndef TU_CORE_ENCODING_H
#define TU_CORE_ENCODING_H

/* A name that iconv knows; NULL if none is named. */
typedef const char *tu_encoding;

tu_encoding tu_current_encoding(void);

/* Returns the one that the thread had. */
tu_encoding tu_use_encoding(tu_encoding encoding);

void tu_restore_encoding(const tu_encoding *before);

/* The thread has this encoding until the end of the block. */
#define TU_ENCODING(encoding)                                                                      \
    const tu_encoding encoding_before __attribute__((cleanup(tu_restore_encoding), unused)) =      \
        tu_use_encoding(encoding)

#endif
