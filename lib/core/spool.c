#include "core/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/text.h"

struct tu_spool {
    tu_object object;
    int fd;
    int64_t size;
};

static const char *folder(void)
{
    const char *chosen = getenv("TMPDIR");
    return chosen && *chosen ? chosen : "/tmp";
}

static bool fail(void)
{
    return tu_fail_fatal("cannot keep a large tensor in %s: %s; name another folder in TMPDIR",
                         folder(), strerror(errno));
}

static void destroy(void *object)
{
    const tu_spool *spool = object;
    if (spool->fd >= 0)
        close(spool->fd);
}

tu_spool *tu_spool_new(void)
{
    char *path = tu_sprintf("%s/tensorutils-XXXXXX", folder());
    tu_spool *spool = path ? tu_object_new(sizeof *spool, destroy) : NULL;
    if (!spool)
        return NULL;
    spool->fd = mkostemp(path, O_CLOEXEC);
    return (spool->fd >= 0 && unlink(path) == 0) || fail() ? spool : NULL;
}

bool tu_spool_write(const tu_spool *spool, int64_t offset, tu_bytes bytes)
{
    for (size_t done = 0; done < bytes.size;) {
        const ssize_t count =
            pwrite(spool->fd, bytes.data + done, bytes.size - done, offset + (int64_t)done);
        if (count < 0 && errno != EINTR)
            return fail();
        done += (size_t)tu_max(count, 0);
    }
    return true;
}

bool tu_spool_read(const tu_spool *spool, int64_t offset, void *to, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t count =
            pread(spool->fd, (char *)to + done, size - done, offset + (int64_t)done);
        if (count == 0 || (count < 0 && errno != EINTR))
            return fail();
        done += (size_t)tu_max(count, 0);
    }
    return true;
}

bool tu_spool_append(tu_spool *spool, tu_bytes bytes)
{
    spool->size += (int64_t)bytes.size;
    return tu_spool_write(spool, spool->size - (int64_t)bytes.size, bytes);
}

int tu_spool_descriptor(const tu_spool *spool)
{
    return spool->fd;
}

tu_buffer *tu_spool_map(const tu_spool *spool)
{
    const off_t size = lseek(spool->fd, 0, SEEK_END);
    return size >= 0 || fail() ? tu_buffer_map(spool->fd, (size_t)size) : NULL;
}
