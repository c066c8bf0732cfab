/* One lasting copy of each text, for the few names that many records share. */
#ifndef TU_CORE_INTERN_H
#define TU_CORE_INTERN_H

/* Equal texts give one pointer, which is never freed. Any thread may call it. The text may be NULL
 * after a failure. */
const char *tu_intern(const char *text);

#endif
