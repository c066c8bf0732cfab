#include "format/input.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define ZLIB_CONST
#include <zlib.h>

#include "core/array.h"
#include "core/interrupt.h"
#include "format/bytes.h"
#include "format/output.h"

enum { READ_AHEAD = 64 << 10, EVICTION_STEP = 8 << 20, PIPE_SIZE = 1 << 20 };
enum { GZIP_TIME_AT = 4, GZIP_LEVEL_AT = 8, GZIP_HEADER_SIZE = 10, GZIP_FASTEST = 4 };

/* A header alone gets no large buffer: this share of what it promises must have come. */
enum { LEAST_DOUBTED = 16 << 20, EARNEST_SHARE = 64 };

/* Bytes come from one of three places: `whole`, `compressed` or `fd`. */
struct tu_input {
    tu_object object;
    tu_buffer *whole;
    tu_input *compressed;
    int fd;
    bool owns_fd;
    bool is_pipe;
    bool ended;
    unsigned char last_byte;
    tu_before_wait before_wait;
    z_stream inflater;
    bool between_members;
    const char *damage; /* What zlib found wrong, if anything. */
    uint64_t arrived;   /* Counts of bytes from the start: those unpacked, */
    uint64_t verified;  /* those whose checksum has been met, */
    uint64_t used;      /* and those that cannot be taken back. */
    TU_ARRAY(unsigned char) window;
    tu_bytes unread; /* Within `whole` or the window. */
    const unsigned char *resident;
};

/* A second reader would find it empty, which would pass for a stream without records. */
static atomic_bool has_opened_standard_input;

static void destroy(void *object)
{
    tu_input *input = object;
    if (input->compressed)
        inflateEnd(&input->inflater);
    if (input->owns_fd)
        close(input->fd);
    tu_release(input->whole);
    tu_release(input->compressed);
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
    if (input && input->is_pipe && input->ended && input->last_byte == TU_TEXT_MARK)
        tu_input_cut_short(input);
}

static bool prepare_to_wait(const tu_before_wait *before_wait)
{
    return !before_wait || !before_wait->run || before_wait->run(before_wait->context);
}

/* read_fd and read_gzip give at least one byte, or none at the end. */
static bool read_fd(tu_input *input, void *to, size_t room, size_t *got)
{
    struct pollfd ready = {input->fd, POLLIN, 0};
    for (;;) {
        if (poll(&ready, 1, 0) == 0 && !prepare_to_wait(&input->before_wait))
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

/* A gzip file may be several members end to end, and then padding of zeros. */
static bool inflate_some(tu_input *input, tu_bytes packed)
{
    z_stream *inflater = &input->inflater;
    if (input->between_members && packed.data[0] == 0) {
        tu_input_advance(input->compressed, 1);
        return true;
    }
    inflater->next_in = packed.data;
    inflater->avail_in = (uInt)tu_min((int64_t)packed.size, INT_MAX);
    const uInt room = inflater->avail_out;
    const int status = inflate(inflater, Z_NO_FLUSH);
    tu_input_advance(input->compressed, (size_t)(inflater->next_in - packed.data));
    input->between_members = status == Z_STREAM_END;
    if (status == Z_MEM_ERROR)
        return tu_out_of_memory(1U << MAX_WBITS);
    if (status != Z_OK && status != Z_STREAM_END) {
        input->damage = inflater->msg ? inflater->msg : zError(status);
        return tu_fail("damaged gzip data: %s", input->damage);
    }
    input->arrived += room - inflater->avail_out;
    if (status == Z_STREAM_END) {
        input->verified = input->arrived;
        inflateReset(inflater);
    }
    return true;
}

static bool read_gzip(tu_input *input, void *to, size_t room, size_t *got)
{
    input->inflater.next_out = to;
    input->inflater.avail_out = (uInt)tu_min((int64_t)room, INT_MAX);
    for (*got = 0; *got == 0;) {
        tu_bytes packed;
        if (!tu_input_peek(input->compressed, 1, &packed))
            return false;
        if (packed.size == 0)
            return input->between_members || tu_input_cut_short(input);
        if (!inflate_some(input, packed))
            return false;
        *got = (size_t)(input->inflater.next_out - (unsigned char *)to);
    }
    return true;
}

static bool read_some(tu_input *input, void *to, size_t room, size_t *got)
{
    *got = 0;
    if (!input->ended && !(input->compressed ? read_gzip : read_fd)(input, to, room, got))
        return false;
    input->ended = *got == 0;
    if (*got > 0)
        input->last_byte = ((const unsigned char *)to)[*got - 1];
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
    if (!buffer || !read_exactly(input, buffer->data, size))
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

static tu_input *inflated(tu_input *packed, int window_bits)
{
    tu_input *plain = tu_object_new(sizeof *plain, destroy);
    if (!plain)
        return NULL;
    if (inflateInit2(&plain->inflater, window_bits) != Z_OK)
        return tu_out_of_memory(sizeof plain->inflater);
    plain->compressed = tu_retain(packed);
    plain->is_pipe = packed->is_pipe;
    return plain;
}

tu_input *tu_input_through_zlib(tu_input *packed)
{
    return inflated(packed, MAX_WBITS);
}

/* TFRecord and .safetensors start with a length of 64 bits, which may spell gzip's magic, its
 * method and a time of 0. What follows is then no level of compression. */
static bool is_gzip_header(tu_bytes head)
{
    if (head.size < GZIP_HEADER_SIZE)
        return true;
    const bool has_time = tu_load_number(head.data + GZIP_TIME_AT, 4, false) != 0;
    return head.data[2] == Z_DEFLATED && (has_time || head.data[GZIP_LEVEL_AT] <= GZIP_FASTEST);
}

static tu_input *unzipped(tu_input *input)
{
    tu_bytes head;
    if (!tu_input_peek(input, 2, &head))
        return NULL;
    if (!tu_starts_with(head, "\x1F\x8B", 2))
        return input;
    if (!tu_input_peek(input, GZIP_HEADER_SIZE, &head))
        return NULL;
    return is_gzip_header(head) ? inflated(input, 16 + MAX_WBITS) : input;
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

tu_input *tu_input_open(const char *path, const tu_before_wait *before_wait)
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
    return unzipped(input);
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

void tu_input_mark_used(tu_input *input)
{
    if (input->compressed)
        input->used = input->arrived - input->unread.size;
}

bool tu_input_verify_used(tu_input *input)
{
    const tu_error cause = *tu_last_error();
    /* Damage may upset a parser long before the checksum comes. A pipe may never end. */
    while (input->verified < input->used && !input->damage && !input->is_pipe && !input->ended) {
        tu_input_advance(input, input->unread.size);
        if (!extend_window(input))
            break;
    }
    *tu_last_error() = cause;
    return input->verified >= input->used || !input->damage ||
           tu_fail_fatal("damaged gzip data: %s; the records read from it so far may be wrong",
                         input->damage);
}

bool tu_input_is_mapped(const tu_input *input)
{
    return input->whole;
}

double tu_input_fraction(const tu_input *input)
{
    if (input->compressed)
        return tu_input_fraction(input->compressed);
    if (!input->whole || input->whole->size == 0)
        return -1;
    return 1 - (double)input->unread.size / (double)input->whole->size;
}
