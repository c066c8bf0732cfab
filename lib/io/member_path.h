/* FILE:NAME, which names one member of a file. */
#ifndef TU_IO_MEMBER_PATH_H
#define TU_IO_MEMBER_PATH_H

/* The file that a name leads to: the name itself, or the FILE of FILE:NAME if only that exists. The
 * member, or NULL, points into the name. */
const char *tu_split_member(const char *name, const char **member);

/* The file alone, to compare with others or to name things after. Accepts NULL. */
const char *tu_file_of(const char *name);

#endif
