#include "io/input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/interrupt.h"
#include "io/bytes.h"
#include "io/inflater.h"
#include "io/input_as_is.h"
#include "io/input_state.h"
#include "io/output.h"

enum { READ_AHEAD = 64 << 10, EVICTION_STEP = 8 << 20, PIPE_SIZE = 1 << 20 };

/* A header alone gets no large buffer: this share of what it promises must have come. */
enum { LEAST_DOUBTED = 16 << 20, EARNEST_SHARE = 64 };

/* A pipe is smaller than a picture, and its writer needs a moment to fill it again. Sending on the
 * waiting records at each such moment would leave too few to share among the threads. */
enum { PATIENCE_MS = 5 };

/* A second reader would find it empty, which would pass for a stream without records. */
static atomic_bool has_opened_standard_input;

static void destroy(void *object)
{
    tu_input *input = object;
    if (input->owns_fd)
        close(input->fd);
    tu_release(input->whole);
    tu_release(input->unfiltered);
    tu_release(input->filter_state);
    free(input->window.items);
}

bool tu_input_cut_short(const tu_input *input)
{
    if (input->is_pipe)
        return tu_fail_fatal("the input is cut short: an earlier stage failed");
    return tu_fail("the file is cut short");
}

void tu_input_blame_writer(const tu_input *input)
{
    for (; input; input = input->filter == tu_inflate ? NULL : input->unfiltered) {
        if (input->is_pipe && input->ended && input->ends_in_mark)
            tu_input_cut_short(input);
    }
}

static bool prepare_to_wait(const tu_before_wait *before_wait)
{
    return !before_wait || !before_wait->run || before_wait->run(before_wait->context);
}

/* It gives at least one byte, or none at the end. */
static bool read_fd(tu_input *input, void *to, size_t room, size_t *got)
{
    struct pollfd ready = {input->fd, POLLIN, 0};
    const bool is_inside_much = input->is_taking_much || input->unread.size >= READ_AHEAD;
    for (;;) {
        if (poll(&ready, 1, is_inside_much ? PATIENCE_MS : 0) == 0 &&
            !prepare_to_wait(&input->before_wait))
            return false;
        if (!tu_interrupt_check())
            return false;
        const ssize_t count = read(input->fd, to, room);
        if (count >= 0) {
            *got = (size_t)count;
            return true;
        }
        if (errno == EAGAIN)
            poll(&ready, 1, -1);
        else if (errno != EINTR)
            return tu_fail("%s", strerror(errno));
    }
}

static bool read_filtered(tu_input *input, void *to, size_t room, size_t *got)
{
    return input->filter(input->filter_state, input->unfiltered, to, room, got);
}

static bool read_some(tu_input *input, void *to, size_t room, size_t *got)
{
    *got = 0;
    if (!input->ended && !(input->filter ? read_filtered : read_fd)(input, to, room, got))
        return false;
    input->ended = *got == 0;
    input->arrived += *got;
    if (*got > 0) {
        const unsigned char last = ((const unsigned char *)to)[*got - 1];
        input->ends_in_mark = last == TU_TEXT_MARK || (last == 0 && input->arrived == 1);
    }
    return true;
}

/* The window grows with what arrives, never with what a header claims. */
static bool extend_window(tu_input *input)
{
    const size_t kept = input->unread.size;
    if (kept > 0 && input->unread.data != input->window.items)
        memmove(input->window.items, input->unread.data, kept);
    const bool has_room = tu_array_reserve(&input->window, kept + READ_AHEAD);
    input->unread.data = input->window.items;
    size_t got = 0;
    if (!has_room || !read_some(input, input->window.items + kept, READ_AHEAD, &got))
        return false;
    input->unread.size += got;
    return true;
}

bool tu_input_peek(tu_input *input, size_t wanted, tu_bytes *bytes)
{
    while (input->unread.size < wanted && !input->ended) {
        if (!extend_window(input))
            return false;
    }
    *bytes = input->unread;
    return true;
}

void tu_input_advance(tu_input *input, size_t size)
{
    if (size == 0)
        return;
    /* Staying a step behind spares the records that are still being worked on. */
    while (input->whole && input->unread.data - input->resident >= 2 * (ptrdiff_t)EVICTION_STEP) {
        tu_buffer_evict(input->whole, input->resident, EVICTION_STEP);
        input->resident += EVICTION_STEP;
    }
    input->unread.data += size;
    input->unread.size -= size;
}

static bool read_exactly(tu_input *input, unsigned char *to, size_t size)
{
    for (size_t got = 0; size > 0; to += got, size -= got) {
        if (input->unread.size == 0 && size < READ_AHEAD && !extend_window(input))
            return false;
        got = input->unread.size < size ? input->unread.size : size;
        if (got > 0) {
            memcpy(to, input->unread.data, got);
            tu_input_advance(input, got);
        } else if (!read_some(input, to, size, &got)) {
            return false;
        }
        if (got == 0)
            return tu_input_cut_short(input);
    }
    return true;
}

tu_tensor *tu_input_take(tu_input *input, size_t size)
{
    tu_bytes earnest;
    if (size >= LEAST_DOUBTED && !tu_input_peek(input, size / EARNEST_SHARE, &earnest))
        return NULL;
    if (input->ended && size > input->unread.size) {
        tu_input_cut_short(input);
        return NULL;
    }
    if (input->whole) {
        const unsigned char *data = input->unread.data;
        tu_input_advance(input, size);
        return tu_tensor_over(input->whole, data, TU_U8, 1, TU_SHAPE((int64_t)size));
    }
    /* Its pages become resident only as the data arrives. */
    tu_buffer *buffer = tu_buffer_new(size);
    input->is_taking_much = size >= READ_AHEAD;
    const bool is_read = buffer && read_exactly(input, buffer->data, size);
    input->is_taking_much = false;
    if (!is_read)
        return NULL;
    return tu_tensor_over(buffer, buffer->data, TU_U8, 1, TU_SHAPE((int64_t)size));
}

tu_tensor *tu_input_take_rest(tu_input *input)
{
    tu_bytes rest;
    return tu_input_peek(input, SIZE_MAX, &rest) ? tu_input_take(input, rest.size) : NULL;
}

bool tu_input_line(tu_input *input, tu_bytes *line)
{
    for (size_t searched = 0;; searched = line->size) {
        if (!tu_input_peek(input, searched + 1, line))
            return false;
        if (line->size == searched)
            break;
        const unsigned char *end = memchr(line->data + searched, '\n', line->size - searched);
        if (end) {
            line->size = (size_t)(end - line->data) + 1;
            break;
        }
    }
    tu_input_advance(input, line->size);
    return true;
}

tu_input *tu_input_over(tu_bytes bytes)
{
    tu_input *input = tu_object_new(sizeof *input, destroy);
    if (!input)
        return NULL;
    input->unread = bytes;
    input->ended = true;
    return input;
}

tu_input *tu_input_through(tu_input *from, tu_input_filter *filter, void *state)
{
    tu_input *input = state ? tu_object_new(sizeof *input, destroy) : NULL;
    if (!input)
        return NULL;
    input->unfiltered = tu_retain(from);
    input->filter = filter;
    input->filter_state = tu_retain(state);
    input->is_pipe = from->is_pipe;
    return input;
}

tu_input *tu_input_through_zlib(tu_input *packed)
{
    return tu_input_through(packed, tu_inflate, tu_inflater_new(false));
}

static tu_input *unzipped(tu_input *input)
{
    tu_bytes head;
    if (!tu_input_peek(input, 2, &head))
        return NULL;
    if (!tu_starts_with(head, "\x1F\x8B", 2))
        return input;
    if (!tu_input_peek(input, TU_GZIP_HEADER_SIZE, &head))
        return NULL;
    return tu_is_gzip_header(head) ? tu_input_through(input, tu_inflate, tu_inflater_new(true))
                                   : input;
}

static void use_whole(tu_input *input, tu_buffer *buffer, tu_bytes bytes)
{
    input->whole = tu_retain(buffer);
    input->unread = bytes;
    input->resident = bytes.data;
    input->ended = true;
}

tu_input *tu_input_from_bytes(const tu_tensor *bytes)
{
    tu_input *input = bytes ? tu_object_new(sizeof *input, destroy) : NULL;
    if (!input)
        return NULL;
    use_whole(input, bytes->buffer, tu_tensor_bytes(bytes));
    return unzipped(input);
}

/* A small file is quicker to read than to map, and a process may hold only so many mappings. */
static tu_buffer *read_or_map(int fd, size_t size)
{
    if (size > READ_AHEAD)
        return tu_buffer_map(fd, size);
    tu_buffer *copy = tu_buffer_new(size);
    return copy && pread(fd, copy->data, size, 0) == (ssize_t)size ? copy : NULL;
}

/* A file that cannot be had whole, as under an address-space limit, is read piece by piece. */
static void try_to_map(tu_input *input, off_t size)
{
    const off_t start = lseek(input->fd, 0, SEEK_CUR);
    tu_buffer *map = start >= 0 && start < size ? read_or_map(input->fd, (size_t)size) : NULL;
    if (!map)
        return;
    use_whole(input, map, (tu_bytes){map->data + start, (size_t)(size - start)});
    if (input->owns_fd)
        close(input->fd);
    else
        lseek(input->fd, 0, SEEK_END);
    input->owns_fd = false;
}

tu_input *tu_input_open_as_is(const char *path, const tu_before_wait *before_wait)
{
    tu_input *input = tu_object_new(sizeof *input, destroy);
    if (!input)
        return NULL;
    const bool is_standard = strcmp(path, "-") == 0;
    if (is_standard && atomic_exchange(&has_opened_standard_input, true))
        return tu_fail_usage_null(
            "it can be read only once; name a file for the input or the operand");
    struct stat status;
    if ((is_standard ? fstat(STDIN_FILENO, &status) : stat(path, &status)) != 0)
        return tu_fail_null("%s", strerror(errno));
    input->is_pipe = S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode);
    if (input->is_pipe && !is_standard && !prepare_to_wait(before_wait))
        return NULL;
    input->fd = is_standard ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    input->owns_fd = !is_standard && input->fd >= 0;
    if (input->fd < 0 || fstat(input->fd, &status) != 0)
        return tu_fail_null("%s", strerror(errno));
    if (before_wait)
        input->before_wait = *before_wait;
    if (S_ISREG(status.st_mode))
        try_to_map(input, status.st_size);
    else if (input->is_pipe)
        fcntl(input->fd, F_SETPIPE_SZ, PIPE_SIZE);
    return input;
}

tu_input *tu_input_open(const char *path, const tu_before_wait *before_wait)
{
    tu_input *input = tu_input_open_as_is(path, before_wait);
    return input ? unzipped(input) : NULL;
}

bool tu_file_holds(const char *path, tu_bytes bytes)
{
    TU_SCOPE;
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size != (off_t)bytes.size)
        return false;
    const tu_tensor *own = tu_read_file(path);
    return own && tu_tensor_size(own) == bytes.size &&
           (bytes.size == 0 || memcmp(own->data, bytes.data, bytes.size) == 0);
}

tu_tensor *tu_read_file(const char *path)
{
    TU_SCOPE;
    tu_input *input = tu_input_open(path, NULL);
    tu_tensor *bytes = input ? tu_escape(tu_input_take_rest(input)) : NULL;
    return bytes ? bytes : tu_fail_in_null("%s", path);
}

/* The input that unpacks what this one gives, or NULL. */
static tu_input *unpacker_of(tu_input *input)
{
    while (input && input->filter != tu_inflate)
        input = input->unfiltered;
    return input;
}

void tu_input_mark_used(tu_input *input)
{
    input = unpacker_of(input);
    if (input)
        input->used = input->arrived - input->unread.size;
}

bool tu_input_verify_used(tu_input *input)
{
    input = unpacker_of(input);
    if (!input)
        return true;
    const tu_inflater *gzip = input->filter_state;
    const tu_error cause = *tu_last_error();
    /* Damage may upset a parser long before the checksum comes. A pipe may never end. */
    while (gzip->verified < input->used && !gzip->damage && !input->is_pipe && !input->ended) {
        tu_input_advance(input, input->unread.size);
        if (!extend_window(input))
            break;
    }
    *tu_last_error() = cause;
    return gzip->verified >= input->used || !gzip->damage ||
           tu_fail_fatal("damaged gzip data: %s; the records read from it so far may be wrong",
                         gzip->damage);
}

bool tu_input_is_mapped(const tu_input *input)
{
    return input->whole;
}

double tu_input_fraction(const tu_input *input)
{
    if (input->unfiltered)
        return tu_input_fraction(input->unfiltered);
    if (!input->whole || input->whole->size == 0)
        return -1;
    return 1 - (double)input->unread.size / (double)input->whole->size;
}
