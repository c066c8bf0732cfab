/* Tells the next frame from what cameras and phones put after a photograph. */
#include "format/image/frames.h"

#include <ctype.h>

#include "core/log.h"
#include "format/image/codec.h"
#include "format/image/frame_extent.h"
#include "format/reader.h"
#include "format/registry.h"
#include "io/bytes.h"
#include "io/paths.h"

#define NO_DATASET "frames are no dataset, and every other tool reads them as they are"

enum {
    LOOK_AHEAD = 8,         /* Enough to tell a frame or a box of MP4, and less than either. */
    OTHER_LOOK_AHEAD = 18,  /* Enough for the formats that are no frames. */
    LONGEST_PADDING = 4096, /* Of a camera that fills a frame's buffer with any bytes. */
    MOST_UNLISTED_BYTES = 64,
};

static const struct {
    const char *start;
    tu_image_kind kind;
} signatures[] = {
    {"\xFF\xD8\xFF", TU_IMAGE_JPEG},
    {"\x89PNG", TU_IMAGE_PNG},
    {"P6", TU_IMAGE_PPM},
    {"P5", TU_IMAGE_PPM},
};

/* A counted object. */
typedef struct {
    tu_object object;
    int64_t count;
    tu_frame last;       /* Its listing counts down as the listed pictures pass. */
    bool trusts_listing; /* The first of those was as long as listed. */
    bool has_warned;
} sequence;

/* What has been passed since a picture ended. */
typedef struct {
    size_t size;
    bool has_junk; /* Neither padding nor text, such as the headers of a camera's HTTP stream. */
} gap;

static tu_image_kind kind_starting(tu_bytes bytes)
{
    for (size_t i = 0; i < TU_COUNT(signatures); i++) {
        if (tu_starts_with(bytes, signatures[i].start, strlen(signatures[i].start)))
            return signatures[i].kind;
    }
    return TU_IMAGE_OTHER;
}

/* Whether the last bytes of the input are a failed writer's mark, or a piece of a signature. */
static bool is_stub(tu_bytes rest)
{
    bool is_piece = rest.size == 1 && rest.data[0] == TU_BINARY_MARK;
    for (size_t i = 0; i < TU_COUNT(signatures); i++)
        is_piece |= rest.size < strlen(signatures[i].start) &&
                    memcmp(rest.data, signatures[i].start, rest.size) == 0;
    return is_piece;
}

static void warn_of_guess(sequence *self)
{
    if (!self->has_warned)
        tu_warn("a picture that follows a photograph is skipped, as its preview or another part");
    self->has_warned = true;
}

/* An editor may keep the list and drop the pictures, so one that does not fit is a frame. */
static bool pass_if_listed(sequence *self, const tu_frame *next)
{
    tu_frame_listing *listing = &self->last.listing;
    if (listing->count == 0 || (next->listing.count > 0 && !next->listing.is_member))
        return false;
    self->trusts_listing |= listing->first_size - next->size <= MOST_UNLISTED_BYTES;
    if (!self->trusts_listing && listing->first_size > 0 && !next->listing.is_member &&
        next->pixels >= self->last.pixels && next->state != TU_FRAME_CUT)
        return false;
    if (!self->trusts_listing && (listing->first_size > 0 || !listing->has_container))
        warn_of_guess(self);
    listing->count--;
    return true;
}

/* For a picture that nothing lists. Cameras add a smaller preview without saying so, and phones
 * keep all kinds of pictures in a trailer of their own. */
static bool is_frame(const sequence *self, const tu_frame *next, gap before)
{
    const tu_frame *last = &self->last;
    const bool may_be_preview = last->has_exif && next->pixels > 0 && next->pixels < last->pixels;
    if (before.size == 0)
        return !(may_be_preview && next->is_bare && next->size < last->size);
    if (!before.has_junk)
        return !may_be_preview;
    if (self->count > 1 || last->state != TU_FRAME_WHOLE || next->listing.count > 0)
        return !may_be_preview && (next->has_exif || !last->has_exif);
    return !last->has_exif && next->pixels == last->pixels && before.size <= LONGEST_PADDING;
}

static bool skip_bytes(tu_input *input, uint64_t size)
{
    for (tu_bytes bytes = {.size = 1}; size > 0 && bytes.size > 0; size -= bytes.size) {
        if (!tu_input_peek(input, 1, &bytes))
            return false;
        bytes.size = bytes.size < size ? bytes.size : size;
        tu_input_advance(input, bytes.size);
    }
    return true;
}

/* 0 unless the bytes start with one of MP4's outer boxes. */
static uint64_t box_size(tu_bytes bytes)
{
    enum { HEADER = 8, LONG_HEADER = 16 };
    char type[5] = "";
    if (bytes.size >= HEADER)
        memcpy(type, bytes.data + 4, 4);
    if (tu_choice_index("ftyp|moov|mdat|free|skip|wide|meta|uuid|moof|mfra|sidx", type) < 0)
        return 0;
    const uint64_t size = tu_load_number(bytes.data, 4, true);
    if (size == 1 && bytes.size >= LONG_HEADER)
        return tu_load_number(bytes.data + HEADER, 8, true);
    return size == 0 ? UINT64_MAX : size;
}

/* A motion photo's video ends its file, so what follows a whole one starts afresh. */
static bool skip_video(sequence *self, tu_input *input, gap *passed)
{
    *passed = (gap){LONGEST_PADDING + 1, true};
    for (bool is_first = true;; is_first = false) {
        tu_bytes bytes;
        if (!tu_input_peek(input, OTHER_LOOK_AHEAD, &bytes))
            return false;
        const uint64_t size = box_size(bytes);
        if (size == 0)
            return !is_first || skip_bytes(input, 1);
        if (!is_first) {
            self->last.listing.count = 0;
            passed->has_junk = false;
        }
        if (!skip_bytes(input, size))
            return false;
    }
}

static const char *name_of(tu_image_kind kind)
{
    return kind == TU_IMAGE_JPEG ? "JPEG" : kind == TU_IMAGE_PNG ? "PNG" : "PPM";
}

/* Fails if bytes that start no frame show that something is lost. */
static bool check_gap(const sequence *self, tu_input *input, gap passed)
{
    tu_bytes rest;
    if (passed.has_junk || self->last.listing.count > 0)
        return true;
    if (!tu_input_peek(input, passed.size == 0 ? OTHER_LOOK_AHEAD : LOOK_AHEAD, &rest))
        return false;
    const bool is_stream = self->count > 1 || !tu_input_is_mapped(input);
    if (is_stream && (passed.size == 0 || rest.size > 1) && is_stub(rest))
        return tu_input_cut_short(input);
    if (passed.size == 0 &&
        !tu_image_refuse_another(rest, self->last.kind, name_of(self->last.kind)))
        return false;
    /* Nothing else would show that its header had the wrong size. */
    return self->last.kind != TU_IMAGE_PPM || isspace(rest.data[0]) ||
           tu_fail("what follows the PPM is no picture, so its size may be wrong");
}

/* Passes at least a byte of what starts no frame, and all that was `examined` as a false start. */
static bool pass_gap(sequence *self, tu_input *input, size_t examined, gap *passed)
{
    tu_bytes bytes;
    if (!check_gap(self, input, *passed) || !tu_input_peek(input, LOOK_AHEAD, &bytes))
        return false;
    if (bytes.size >= LOOK_AHEAD && memcmp(bytes.data + 4, "ftyp", 4) == 0)
        return skip_video(self, input, passed);
    const unsigned char byte = bytes.data[0];
    const size_t size = examined ? examined : 1;
    passed->has_junk |= size > 1 || (byte != 0 && byte != 0xFF && !isprint(byte) && !isspace(byte));
    passed->size += size;
    /* Samsung's trailer ends so, and its file with it. */
    if (tu_starts_with(bytes, "SEFT", 4) && passed->has_junk) {
        self->last.listing.count = 0;
        passed->has_junk = false;
    }
    tu_input_advance(input, size);
    return true;
}

/* Measures what seems to start a frame. Its kind is TU_IMAGE_OTHER if that was by chance. */
static bool measure(const sequence *self, tu_input *input, tu_image_kind kind, gap passed,
                    tu_frame *next)
{
    const bool is_other_kind = self->count > 0 && kind != self->last.kind;
    const bool is_doubted = passed.has_junk || (passed.size > 0 && self->count == 1) ||
                            (kind == TU_IMAGE_PPM && is_other_kind);
    *next = (tu_frame){TU_IMAGE_OTHER};
    if (kind == TU_IMAGE_OTHER || (is_other_kind && kind == TU_IMAGE_PPM && passed.size > 0))
        return true;
    if (!tu_measure_frame(input, kind, is_doubted, next))
        return false;
    const bool is_unsure = is_doubted || kind == TU_IMAGE_PPM;
    if ((next->state == TU_FRAME_IRREGULAR && is_unsure && self->count > 0) ||
        (passed.has_junk && next->pixels == 0))
        next->kind = TU_IMAGE_OTHER;
    return true;
}

/* Brings the input to the next frame, which becomes the last. At the end, `is_found` is false. */
static bool find_frame(sequence *self, tu_input *input, bool *is_found)
{
    for (gap passed = {0};;) {
        tu_bytes bytes;
        tu_frame next;
        if (!tu_input_peek(input, LOOK_AHEAD, &bytes))
            return false;
        *is_found = bytes.size > 0;
        if (!*is_found)
            return true;
        if (!measure(self, input, kind_starting(bytes), passed, &next))
            return false;
        if (next.kind == TU_IMAGE_OTHER) {
            if (!pass_gap(self, input, next.size, &passed))
                return false;
            continue;
        }
        if (!pass_if_listed(self, &next)) {
            if (is_frame(self, &next, passed)) {
                self->count++;
                self->last = next;
                self->trusts_listing = false;
                return true;
            }
            warn_of_guess(self);
        }
        tu_input_advance(input, next.size);
        passed.size = passed.has_junk ? passed.size + next.size : 0;
    }
}

/* A JPEG can do without its end marker. If more is missing, a pipe's writer has failed. */
static tu_record *decode_unended(tu_input *input, const tu_tensor *bytes)
{
    tu_record *record = tu_image_decode_record(bytes);
    tu_error cause = *tu_last_error();
    if (record || cause.kind != TU_ERROR_DATA)
        return record;
    tu_input_cut_short(input);
    cause.kind = tu_last_error()->kind;
    *tu_last_error() = cause;
    return NULL;
}

bool tu_frames_read(tu_reader *reader, tu_record **record)
{
    if (!reader->state)
        reader->state = tu_retain(tu_object_new(sizeof(sequence), NULL));
    sequence *self = reader->state;
    bool is_found = false;
    if (!self || !find_frame(self, reader->input, &is_found))
        return false;
    if (!is_found)
        return true;
    const bool is_cut = self->last.state == TU_FRAME_CUT;
    if (is_cut && self->count > 1)
        return tu_input_cut_short(reader->input);
    const tu_tensor *bytes = tu_input_take(reader->input, self->last.size);
    if (!bytes)
        return false;
    reader->can_resume = !is_cut;
    *record = is_cut ? decode_unended(reader->input, bytes) : tu_reader_picture(reader, bytes);
    return *record;
}

bool tu_takes_frames(const tu_format *format, const char *path)
{
    if (format == &tu_mjpeg_format)
        return true;
    return format && format->read == tu_frames_read &&
           (!tu_is_plain_file(path) ||
            (format == &tu_jpeg_format && tu_has_extension(path, tu_mjpeg_format.names)));
}

static bool find_second_frame(tu_bytes file, bool is_quiet, bool *is_found)
{
    TU_SCOPE;
    *is_found = false;
    if (kind_starting(file) == TU_IMAGE_OTHER)
        return true;
    sequence *self = tu_object_new(sizeof *self, NULL);
    tu_input *input = self ? tu_input_over(file) : NULL;
    if (!input || !find_frame(self, input, is_found))
        return false;
    self->has_warned = is_quiet;
    tu_input_advance(input, self->last.size);
    return find_frame(self, input, is_found);
}

bool tu_check_lone_frame(tu_bytes file)
{
    bool is_found = false;
    return find_second_frame(file, false, &is_found) &&
           (!is_found || tu_fail("another picture follows the first; " NO_DATASET));
}

void tu_warn_of_frames(const char *name, tu_bytes file)
{
    bool is_found = false;
    if (find_second_frame(file, true, &is_found) && is_found)
        tu_warn("%s: only the first of its pictures is read; " NO_DATASET, name);
}
