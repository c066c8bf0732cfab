#include "io/output.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/shortage.h"
#include "core/stored.h"
#include "io/atomic_file.h"
#include "io/backlog.h"
#include "io/deflater.h"

enum { BUFFER_SIZE = 32 << 10, PIECE_SIZE = 8 << 20, PIPE_SIZE = 1 << 20, LEAST_BEHIND = 64 << 10 };

struct tu_output {
    tu_object object;
    char *name;
    int fd;
    bool owns_fd;
    tu_atomic_file *file;
    unsigned flags;
    bool can_seek;
    bool is_pipe;
    bool has_data;
    bool hides_controls;
    tu_deflater *deflater; /* NULL without gzip. */
    size_t held;           /* 1 if the last byte is held back, else 0. */
    size_t capacity;       /* With a held byte, PIPE_BUF: a write of that size is all or nothing. */
    size_t pending;
    unsigned char *buffer;
    tu_backlog backlog; /* It goes before the buffer. */
};

static atomic_bool has_used_standard_output;

static bool is_pipe(const struct stat *status)
{
    return S_ISFIFO(status->st_mode) || S_ISSOCK(status->st_mode);
}

static void destroy(void *object)
{
    tu_output *output = object;
    tu_backlog_drop(&output->backlog);
    tu_release(output->deflater);
    if (output->owns_fd)
        close(output->fd);
    tu_release(output->file);
    free(output->name);
    free(output->buffer);
}

static tu_output *new_output(const char *name)
{
    tu_output *output = tu_object_new(sizeof *output, destroy);
    if (!output)
        return NULL;
    output->name = strdup(name);
    output->capacity = BUFFER_SIZE;
    output->buffer = malloc(BUFFER_SIZE);
    return output->name && output->buffer ? output : tu_out_of_memory(BUFFER_SIZE);
}

static bool use_new_file(tu_output *output, const char *path, unsigned flags)
{
    output->file = tu_retain(tu_atomic_file_new(path, !(flags & TU_OUTPUT_REPLACE_LINK)));
    output->fd = output->file ? output->file->fd : -1;
    output->can_seek = true;
    return output->file;
}

static bool use_descriptor(tu_output *output, int fd)
{
    struct stat status;
    output->fd = fd;
    output->owns_fd = fd >= 0 && fd != STDOUT_FILENO;
    if (fd < 0 || fstat(fd, &status) != 0)
        return tu_fail_writing(output->name);
    output->is_pipe = is_pipe(&status);
    if (output->is_pipe)
        fcntl(fd, F_SETPIPE_SZ, PIPE_SIZE);
    return true;
}

bool tu_is_standard_output(const char *path)
{
    return !path || tu_choice_index("-|/dev/stdout|/dev/fd/1|/proc/self/fd/1", path) >= 0;
}

bool tu_is_plain_file(const char *path)
{
    struct stat status;
    if (tu_is_standard_output(path) || tu_leads_to_descriptor(path))
        return false;
    return stat(path, &status) != 0 || S_ISREG(status.st_mode);
}

static bool connect_to(tu_output *output, const char *path, unsigned flags)
{
    if (tu_is_standard_output(path))
        return use_descriptor(output, STDOUT_FILENO);
    if (!tu_is_plain_file(path))
        return use_descriptor(output, open(path, O_WRONLY | O_APPEND | O_CLOEXEC));
    return use_new_file(output, path, flags);
}

static bool write_packed(void *output, tu_bytes packed);

tu_output *tu_output_open(const char *path, unsigned flags)
{
    tu_output *output = new_output(tu_is_standard_output(path) ? "standard output" : path);
    if (!output || !connect_to(output, path, flags))
        return NULL;
    if (flags & TU_OUTPUT_GZIP) {
        output->can_seek = false;
        if (!(output->deflater = tu_retain(tu_deflater_new(write_packed, output))))
            return NULL;
    }
    if (flags & TU_OUTPUT_HOLD_BACK && output->is_pipe) {
        output->held = 1;
        output->capacity = PIPE_BUF;
    }
    output->flags = flags;
    return output;
}

tu_output *tu_output_spool(const char *path)
{
    tu_output *output = new_output(path ? path : "to memory");
    if (!output || !(path ? use_new_file(output, path, 0)
                          : use_descriptor(output, memfd_create("spool", MFD_CLOEXEC))))
        return NULL;
    output->can_seek = true;
    return output;
}

static bool send_bytes(const tu_output *output, const unsigned char *data, size_t size)
{
    if (output->fd == STDOUT_FILENO)
        has_used_standard_output = true;
    while (size > 0) {
        const ssize_t sent = write(output->fd, data, size);
        if (sent >= 0) {
            data += sent;
            size -= (size_t)sent;
        } else if (errno == EPIPE) {
            tu_error_set(TU_ERROR_CLOSED, "the output was closed");
            return false;
        } else if (errno == EFAULT) {
            return tu_fail_fatal("an input file shrank while it was being read");
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){output->fd, POLLOUT, 0}, 1, -1);
        } else if (errno != EINTR) {
            return tu_fail_writing(output->name);
        }
    }
    return true;
}

/* Sends the buffer but for its last `kept` bytes. */
static bool send_buffer(tu_output *output, size_t kept)
{
    if (!tu_backlog_finish(&output->backlog))
        return false;
    if (output->pending <= kept)
        return true;
    const size_t size = output->pending - kept;
    const bool sent = send_bytes(output, output->buffer, size);
    memmove(output->buffer, output->buffer + size, kept);
    output->pending = sent ? kept : 0;
    return sent;
}

static void append(tu_output *output, const unsigned char *data, size_t size)
{
    memcpy(output->buffer + output->pending, data, size);
    output->pending += size;
}

static bool write_plain(tu_output *output, const unsigned char *data, size_t size)
{
    if (output->pending + size > output->capacity && !send_buffer(output, output->held))
        return false;
    if (output->pending + size > output->capacity) {
        /* A held byte leaves together with the start of what follows it. */
        const size_t head = output->pending ? output->capacity - output->pending : 0;
        append(output, data, head);
        if (!send_buffer(output, 0) || !send_bytes(output, data + head, size - head - output->held))
            return false;
        data += size - output->held;
        size = output->held;
    }
    append(output, data, size);
    return true;
}

static bool write_packed(void *output, tu_bytes packed)
{
    return write_plain(output, packed.data, packed.size);
}

static bool write_bytes(tu_output *output, const void *data, size_t size)
{
    if (!tu_shortage_check())
        return false;
    if (size == 0)
        return true;
    output->has_data = true;
    if (output->deflater)
        return tu_deflater_add(output->deflater, (tu_bytes){data, size});
    return write_plain(output, data, size);
}

/* JSON text with an escape for each character that is not ASCII. */
static const tu_text *json_in_ascii(tu_bytes json)
{
    tu_text *ascii = tu_text_new();
    for (size_t at = 0; ascii && at < json.size;) {
        uint32_t code = 0;
        const size_t size = tu_next_code_point(json.data + at, json.size - at, &code);
        if (size <= 1)
            tu_text_add(ascii, json.data + at, 1);
        else if (code < 0x10000)
            tu_text_printf(ascii, "\\u%04" PRIx32, code);
        else
            tu_text_printf(ascii, "\\u%04" PRIx32 "\\u%04" PRIx32,
                           0xD800 + ((code - 0x10000) >> 10), 0xDC00 + (code & 0x3FF));
        at += size ? size : 1;
    }
    return ascii && tu_text_string(ascii) ? ascii : NULL;
}

bool tu_output_write(tu_output *output, const void *data, size_t size)
{
    if (!(output->flags & TU_OUTPUT_ASCII_JSON))
        return write_bytes(output, data, size);
    TU_SCOPE;
    const tu_text *ascii = json_in_ascii((tu_bytes){data, size});
    return ascii && write_bytes(output, ascii->data, ascii->length);
}

void tu_output_hide_controls(tu_output *output)
{
    output->hides_controls = true;
}

bool tu_output_text(tu_output *output, const tu_text *text)
{
    const char *string = text ? tu_text_string(text) : NULL;
    if (!string || !output->hides_controls)
        return string && tu_output_write(output, string, text->length);
    TU_SCOPE;
    char *shown = tu_alloc(text->length, 1);
    if (!shown)
        return false;
    memcpy(shown, string, text->length);
    tu_hide_controls(shown, text->length, "\t\n");
    return tu_output_write(output, shown, text->length);
}

static bool send_behind(const void *output, tu_bytes bytes)
{
    return send_bytes(output, bytes.data, bytes.size);
}

static bool write_behind(tu_output *output, const tu_tensor *tensor)
{
    if (!output->backlog.send)
        output->backlog = (tu_backlog){send_behind, output};
    return (output->pending == 0 || send_buffer(output, 0)) &&
           tu_backlog_add(&output->backlog, tensor);
}

static bool write_slab(void *output, tu_tensor *slab, const tu_section *section)
{
    (void)section;
    return tu_output_tensor(output, slab);
}

bool tu_output_tensor(tu_output *output, const tu_tensor *tensor)
{
    if (!tensor || tu_is_stored(tensor))
        return tu_each_slab(tensor, NULL, write_slab, output);
    const tu_bytes bytes = tu_tensor_bytes(tensor);
    if (output->can_seek && bytes.size >= LEAST_BEHIND && !tensor->buffer->is_mapped)
        return write_behind(output, tensor);
    for (size_t done = 0; done < bytes.size; done += PIECE_SIZE) {
        const size_t size = (size_t)tu_min(PIECE_SIZE, (int64_t)(bytes.size - done));
        if (!tu_output_write(output, bytes.data + done, size))
            return false;
        if (size == PIECE_SIZE)
            tu_buffer_evict(tensor->buffer, bytes.data + done, size);
    }
    return true;
}

bool tu_output_flush(tu_output *output)
{
    if (output->deflater && output->is_pipe && !output->held &&
        !tu_deflater_flush(output->deflater, false))
        return false;
    return send_buffer(output, output->held);
}

static bool send_all(tu_output *output)
{
    if (!tu_shortage_check())
        return false;
    if (output->deflater && !tu_deflater_flush(output->deflater, true))
        return false;
    return send_buffer(output, 0);
}

bool tu_output_is_file(const tu_output *output)
{
    return output->file;
}

struct tu_atomic_file *tu_output_finish(tu_output *output)
{
    return send_all(output) ? output->file : NULL;
}

bool tu_output_commit(tu_output *output)
{
    if (!send_all(output))
        return false;
    if (output->file)
        return tu_atomic_file_commit(output->file, output->flags & TU_OUTPUT_DURABLE);
    /* Closing a copy makes a network file system report what it has put off. */
    const int copy = dup(output->fd);
    return copy < 0 || close(copy) == 0 || tu_fail_writing(output->name);
}

static unsigned char byte_of(tu_failure_mark mark, bool has_data)
{
    return mark == TU_TEXT_MARK && !has_data ? 0 : (unsigned char)mark;
}

void tu_output_abandon(tu_output *output, tu_failure_mark mark)
{
    /* Unfinished gzip data is cut short as it is, provided that there is some. */
    const bool is_gzip = output->deflater;
    if (output->file || (is_gzip && !tu_deflater_flush(output->deflater, false)))
        return;
    const bool is_cut_short = is_gzip || (output->held && output->pending > 0);
    if (send_buffer(output, output->held) && mark != TU_NO_MARK && output->is_pipe && !is_cut_short)
        send_bytes(output, &(unsigned char){byte_of(mark, output->has_data)}, 1);
}

void tu_mark_standard_output(tu_failure_mark mark)
{
    if (mark == TU_NO_MARK)
        return;
    const bool has_data = atomic_exchange(&has_used_standard_output, true);
    struct stat status;
    if ((mark == TU_TEXT_MARK || !has_data) && fstat(STDOUT_FILENO, &status) == 0 &&
        is_pipe(&status))
        (void)!write(STDOUT_FILENO, &(unsigned char){byte_of(mark, has_data)}, 1);
}

bool tu_output_can_seek(const tu_output *output)
{
    return output->can_seek;
}

bool tu_output_patch(tu_output *output, int64_t offset, const void *data, size_t size)
{
    if (!send_buffer(output, 0))
        return false;
    errno = ENOSPC;
    return pwrite(output->fd, data, size, offset) == (ssize_t)size || tu_fail_writing(output->name);
}

tu_tensor *tu_output_contents(tu_output *spool)
{
    struct stat status;
    if (!send_buffer(spool, 0) || (fstat(spool->fd, &status) != 0 && !tu_fail_writing(spool->name)))
        return NULL;
    tu_buffer *map = tu_buffer_map(spool->fd, (size_t)status.st_size);
    return map ? tu_tensor_over(map, map->data, TU_U8, 1, TU_SHAPE(status.st_size)) : NULL;
}

bool tu_output_is_terminal(const tu_output *output)
{
    return isatty(output->fd);
}
