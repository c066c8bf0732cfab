/* The members of a zip file in memory, with zip64. Stored ones are used where they lie, which zip
 * libraries do not offer; minizip 1.1 also misreads zip64 sizes. Inflating is zlib's work. */
#ifndef TU_SYNTAX_ZIP_H
#define TU_SYNTAX_ZIP_H

#include "core/tensor.h"

enum { TU_ZIP_LOCAL_HEADER_SIZE = 30, TU_ZIP64_END_SIZE = 56, TU_ZIP64_EXTRA = 1 };

typedef struct {
    const char *name;     /* In UTF-8. */
    tu_bytes stored_name; /* Of a member that is read. */
    unsigned flags;
    unsigned method;
    uint32_t checksum;
    uint64_t size;
    uint64_t packed_size;
    uint64_t offset; /* Of its local header. */
} tu_zip_member;

/* The part of a file's directory that lists its members. Fails if they cannot fit in the file. */
bool tu_zip_directory(tu_bytes file, tu_bytes *directory);

/* What follows the end record: the file's comment, if it has one. */
tu_bytes tu_zip_comment(tu_bytes file);

/* Takes the first member off a directory that is not empty. The scope owns its name. */
bool tu_zip_next(tu_bytes *directory, tu_zip_member *member);

/* A member's bytes, once its checksum is seen to be right. */
tu_tensor *tu_zip_contents(const tu_tensor *file, const tu_zip_member *member);

/* Continues a zip checksum over a tensor's bytes, on all threads. */
bool tu_zip_checksum(const tu_tensor *tensor, uint32_t *checksum);

#endif
