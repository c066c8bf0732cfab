/* For each sort of parser, a function that gives it any bytes and uses all that comes of them.
 * Each returns false, with an error, if the input was refused. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "dataset/collection.h"
#include "dataset/example.h"
#include "dataset/sample_list.h"
#include "expr/expr.h"
#include "expr/functions.h"
#include "format/bytes.h"
#include "format/exif.h"
#include "format/formats.h"
#include "format/image.h"
#include "format/path_pattern.h"
#include "format/reader.h"
#include "op/mask/rle.h"
#include "run/pipeline_text.h"
#include "tool/registry.h"

typedef struct fuzz_target {
    const char *name;
    bool (*parse)(const struct fuzz_target *target, const tu_tensor *input);
    const tu_format *format;
    const char *kind;  /* Of dataset. */
    const char *files; /* Where the parts of the input go, with commas. The first is the source. */
    bool may_fill_memory; /* A short input can rightly ask for a huge result. */
} fuzz_target;

/* Lies between the parts of an input that stands for several files. */
static const char separator[] = "\n~~~\n";

static void require(bool holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "broken: %s (last error: %s)\n", what, tu_last_error()->message);
    abort();
}

/* Reads every byte, for the sanitizers to see. */
static bool use_tensor(const tu_tensor *tensor)
{
    if (!tensor)
        return false;
    require(tensor->count == tu_shape_product(&tensor->shape, 0, tensor->shape.rank),
            "a tensor's count is that of its shape");
    (void)tu_frame_checksum(tu_tensor_bytes(tensor));
    return true;
}

static void use_record(const tu_record *record)
{
    for (size_t i = 0; i < record->fields.count; i++)
        use_tensor(record->fields.items[i].tensor);
}

static const char *as_string(const tu_tensor *input)
{
    return tu_sprintf("%.*s", (int)tu_tensor_size(input), (const char *)input->data);
}

/* As --skip-bad would, it goes on after a bad record. */
static bool parse_format(const fuzz_target *target, const tu_tensor *input)
{
    tu_reader *reader = tu_reader_over(tu_input_from_bytes(input), "input");
    bool ok = reader;
    while (reader && reader->format == target->format) {
        TU_SCOPE;
        tu_record *record = NULL;
        ok &= tu_reader_next(reader, &record);
        if (record)
            use_record(record);
    }
    return ok;
}

/* Mutations would never get past the checksums of a PNG file's chunks. */
static const tu_tensor *with_right_checksums(const tu_tensor *png)
{
    enum { SIGNATURE = 8, AROUND_DATA = 12 };
    const tu_tensor *copy = tu_tensor_copy(png);
    for (size_t at = SIGNATURE; copy && at + AROUND_DATA <= tu_tensor_size(copy);) {
        unsigned char *chunk = (unsigned char *)copy->data + at;
        const size_t size = tu_load_number(chunk, 4, true);
        at += AROUND_DATA + size;
        if (at > tu_tensor_size(copy))
            break;
        const uint32_t sum = __builtin_bswap32((uint32_t)crc32_z(0, chunk + 4, 4 + size));
        memcpy(chunk + 8 + size, &sum, sizeof sum);
    }
    return copy;
}

/* `whole` is NULL if the picture was refused. */
static void check_region(tu_bytes file, const tu_image_info *info, const tu_tensor *whole)
{
    const tu_region region = {{info->height / 3, info->height - info->height / 3},
                              {info->width / 2, info->width - info->width / 4}};
    const tu_tensor *part = tu_image_decode(file, &(tu_image_options){.only = &region});
    require(!part == !whole, "damage is noticed outside a region too");
    const int64_t pixel = whole ? (int64_t)whole->item_size * info->channels : 0;
    for (int64_t row = region.rows.begin; part && whole && row < region.rows.end; row++) {
        const int64_t at = (row * info->width + region.columns.begin) * pixel;
        require(memcmp((const char *)part->data + at, (const char *)whole->data + at,
                       (size_t)((region.columns.end - region.columns.begin) * pixel)) == 0,
                "a region has the pixels of the whole picture");
    }
}

static bool parse_picture(const tu_tensor *input)
{
    enum { MOST_PIXELS = 1 << 18 };
    static const tu_image_options choices[] = {
        {0}, {.channels = 1}, {.channels = 3}, {.channels = 4}, {.indices = true}};
    const bool is_png = tu_image_kind_of(tu_tensor_bytes(input)) == TU_IMAGE_PNG;
    input = is_png ? with_right_checksums(input) : input;
    tu_image_info info;
    if (!input || !tu_image_probe(tu_tensor_bytes(input), &info))
        return false;
    for (size_t i = 0; i < TU_COUNT(choices) && info.height * info.width <= MOST_PIXELS; i++) {
        const tu_tensor *image = tu_image_decode(tu_tensor_bytes(input), &choices[i]);
        if (i == 0)
            check_region(tu_tensor_bytes(input), &info, image);
        if (!use_tensor(image))
            return false;
        require(image->shape.dim[0] == info.height && image->shape.dim[1] == info.width,
                "a picture has the size that its header gives");
    }
    return true;
}

/* The input is an EXIF segment, or a whole PNG or JPEG file. */
static bool parse_exif(const fuzz_target *target, const tu_tensor *input)
{
    (void)target;
    if (tu_image_kind_of(tu_tensor_bytes(input)) != TU_IMAGE_OTHER)
        return parse_picture(input);
    const int orientation = tu_exif_orientation(tu_tensor_bytes(input));
    require(orientation >= 0 && orientation <= 8, "an orientation is from 0 to 8");
    return use_tensor(tu_exif_turn(tu_tensor_zeros(TU_U8, TU_SHAPE(2, 3, 3)), orientation));
}

enum { MASK_HEIGHT = 6, MASK_WIDTH = 8 };

static bool use_mask(const tu_rle *mask)
{
    uint8_t pixels[MASK_HEIGHT * MASK_WIDTH] = {0};
    double box[4];
    tu_rle again;
    tu_rle_paint(mask, pixels);
    tu_rle_bounds(mask, box);
    const char *text = tu_rle_to_string(mask);
    require(text && tu_rle_from_string((tu_bytes){(const void *)text, strlen(text)}, MASK_HEIGHT,
                                       MASK_WIDTH, &again),
            "a mask's string can be read back");
    require(tu_rle_intersection(mask, &again) == tu_rle_area(mask), "it is the same mask");
    return tu_rle_merge(mask, &again, &again);
}

static bool parse_rle(const fuzz_target *target, const tu_tensor *input)
{
    (void)target;
    tu_rle mask;
    return tu_rle_from_string(tu_tensor_bytes(input), MASK_HEIGHT, MASK_WIDTH, &mask) &&
           use_mask(&mask);
}

/* The input is the corners, as f32. */
static bool parse_polygon(const fuzz_target *target, const tu_tensor *input)
{
    (void)target;
    const size_t count = (size_t)input->count / sizeof(float);
    int32_t *corners = tu_alloc(count, sizeof *corners);
    for (size_t i = 0; corners && i < count; i++) {
        if (!tu_rle_snap(((const float *)input->data)[i], &corners[i]))
            return false;
    }
    tu_rle mask;
    return corners && tu_rle_from_polygon(corners, count / 2, MASK_HEIGHT, MASK_WIDTH, &mask) &&
           use_mask(&mask);
}

/* Truncating the old file instead would make some file systems wait for the disk. */
static void write_file(const char *path, tu_bytes bytes)
{
    unlink(path);
    FILE *file = fopen(path, "wb");
    require(file && fwrite(bytes.data, 1, bytes.size, file) == bytes.size && fclose(file) == 0,
            "a scratch file can be written");
}

/* Whether an annotation could name a file outside the scratch folder, plainly or by an escape. */
static bool may_lead_outside(tu_bytes text)
{
    for (size_t i = 0; i < text.size; i++) {
        const int before = i > 0 ? text.data[i - 1] : 0;
        const int here = text.data[i];
        if (here == '\\' || (here == '/' && !isalnum(before) && before != '<') ||
            (here == '.' && before == '.') || (here == '#' && before == '&'))
            return true;
    }
    return false;
}

static bool read_dataset(const fuzz_target *target, const char *source)
{
    enum { MOST_SAMPLES = 1000 };
    const tu_read_options options = {
        .kind = tu_choice_index(TU_DATASET_KINDS, target->kind),
        .channels = 3,
        .masks = tu_choice_index("coco|yolo", target->kind) >= 0,
    };
    const tu_words sources = {&source, 1};
    tu_collection *collection = tu_collection_open(&sources, &options, false);
    bool ok = collection;
    for (int i = 0; collection && i < MOST_SAMPLES; i++) {
        TU_SCOPE;
        tu_ticket ticket;
        if (!tu_collection_next(collection, NULL, &ticket)) {
            ok = false;
            continue;
        }
        if (!ticket.dataset)
            break;
        tu_record *record = tu_ticket_stub(&ticket);
        if (record && tu_collection_load(collection, record, NULL))
            use_record(record);
        else
            ok = false;
    }
    return ok;
}

static bool parse_annotations(const fuzz_target *target, const tu_tensor *input)
{
    tu_bytes rest = tu_tensor_bytes(input);
    tu_words files;
    if (may_lead_outside(rest))
        return true;
    if (!tu_split(target->files, ',', &files))
        return false;
    for (size_t i = strcmp(files.items[0], ".") == 0; i < files.count; i++) {
        const unsigned char *end = memmem(rest.data, rest.size, separator, strlen(separator));
        const size_t size = end ? (size_t)(end - rest.data) : rest.size;
        const size_t used = end ? size + strlen(separator) : size;
        unlink(files.items[i]);
        if (size > 0)
            write_file(files.items[i], (tu_bytes){rest.data, size});
        rest = (tu_bytes){rest.data + used, rest.size - used};
    }
    return read_dataset(target, files.items[0]);
}

static bool parse_packed(const fuzz_target *target, const tu_tensor *input)
{
    write_file(target->files, tu_tensor_bytes(input));
    return read_dataset(target, target->files);
}

/* The text serves also as a list of class names and of samples, but the label map's verdict counts.
 */
static bool parse_classes(const fuzz_target *target, const tu_tensor *input)
{
    write_file("list.txt", tu_tensor_bytes(input));
    const tu_classes *names = tu_classes_load("list.txt");
    if (names)
        tu_classes_warn_of_twins(names);
    tu_sample_list *list = tu_sample_list_load("list.txt");
    if (list && tu_sample_list_has(list, &(tu_sample){"a/b", "images/a/b.png"}))
        tu_sample_list_check(list);
    write_file(target->files, tu_tensor_bytes(input));
    return tu_classes_load(target->files);
}

/* The input is an example's features: mutations would never get past a frame's checksums. */
static bool parse_example(const fuzz_target *target, const tu_tensor *input)
{
    tu_text *features = tu_text_new();
    if (!features)
        return false;
    tu_text_add(features, input->data, (size_t)input->count);
    const tu_text *frame = tu_example_frame(features);
    if (!frame)
        return false;
    write_file(target->files, (tu_bytes){(const void *)frame->data, frame->length});
    return read_dataset(target, target->files);
}

static tu_tensor *look_up(void *context, const char *name)
{
    static const float reals[] = {1.5F, -2, 0, 4, 1e30F, -0.25F};
    static const int64_t ints[] = {1, 0, -1};
    (void)context;
    if (strcmp(name, "x") == 0)
        return tu_tensor_from(TU_F32, TU_SHAPE(2, 3), reals);
    if (strcmp(name, "i") == 0)
        return tu_tensor_from(TU_I64, TU_SHAPE(3), ints);
    if (strcmp(name, "z") == 0)
        return tu_tensor_zeros(TU_U8, TU_SHAPE(0, 3));
    return strcmp(name, "s") == 0 ? tu_tensor_string("cat") : tu_fail_null("no name %s", name);
}

static bool parse_expression(const fuzz_target *target, const tu_tensor *input)
{
    (void)target;
    const tu_expr *expr = tu_expr_compile(as_string(input));
    return expr && use_tensor(tu_expr_evaluate(expr, &(tu_expr_env){.lookup = look_up}));
}

/* Mutated text seldom spells a call. Here the first byte chooses a function, and each of the others
 * an awkward argument. FUZZ_SHOW=1 prints the call. */
static bool parse_call(const fuzz_target *target, const tu_tensor *input)
{
    static const char choices[] =
        "x|i|z|s|x[0]|x>0|x[None]|cast(x,'c64')|cast(i,'i8')|z[:,:0]|0|1|-1|2|3|17|0.5|nan|-inf|"
        "1e300|4294967296|9223372036854775807|-9223372036854775807-1|None|True|[]|[0,1]|[3,-1]|"
        "[[1,0],[0,2]]|[0,4294967296]|[9223372036854775807,2]|[-9223372036854775807-1]|'u8'|'wrap'";
    const uint8_t *bytes = input->data;
    size_t functions = 0;
    while (tu_functions[functions].signature)
        functions++;
    tu_words arguments;
    tu_text *text = tu_text_new();
    if (!text || !tu_split(choices, '|', &arguments) || input->count == 0 || bytes[0] >= functions)
        return true;
    const char *signature = tu_functions[bytes[0]].signature;
    tu_text_printf(text, "%.*s(", (int)strcspn(signature, "("), signature);
    for (int64_t i = 1; i < tu_min(input->count, 6); i++)
        tu_text_printf(text, "%s%s", i > 1 ? ", " : "",
                       arguments.items[bytes[i] % arguments.count]);
    tu_text_printf(text, ")");
    if (getenv("FUZZ_SHOW"))
        fprintf(stderr, "%s\n", text->data);
    return parse_expression(target, tu_tensor_string(text->data));
}

/* The stages are prepared, but not run. Without a slash, they name only scratch files. */
static bool parse_pipeline(const fuzz_target *target, const tu_tensor *input)
{
    (void)target;
    const char *text = as_string(input);
    tu_stages stages = {0};
    return strchr(text, '/') || tu_parse_pipeline(text, tu_tool_named, NULL, &stages);
}

/* The text serves also as a pattern for paths, and as a key to put into one. */
static bool parse_operand(const fuzz_target *target, const tu_tensor *input)
{
    (void)target;
    const char *text = as_string(input);
    (void)tu_path_for_key(text, "a/b", 7);
    const char *path = tu_path_for_key("out/{key}/x", text, 7);
    require(!path || !strstr(path, "/../"), "a key stays inside its folder");
    tu_operand operand;
    return strchr(text, '/') ||
           (tu_operand_parse(text, &operand) && (!operand.tensor || use_tensor(operand.tensor)));
}
