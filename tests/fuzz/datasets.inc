/* The targets for datasets, which are read from a scratch folder. */
#include <ctype.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/threads.h"
#include "dataset/read/collection.h"
#include "dataset/read/sample_list.h"
#include "dataset/score/scoring.h"
#include "syntax/tree.h"

/* Truncating the old file instead would make some file systems wait for the disk. */
static void write_file(const char *path, tu_bytes bytes)
{
    unlink(path);
    FILE *file = fopen(path, "wb");
    require(file && fwrite(bytes.data, 1, bytes.size, file) == bytes.size && fclose(file) == 0,
            "a scratch file can be written");
}

static void write_picture(const char *path, tu_image_kind kind, tu_bytes segment)
{
    enum { START_MARKER = 2 };
    const tu_tensor *picture = tu_tensor_zeros(TU_U8, TU_SHAPE(MASK_HEIGHT, MASK_WIDTH, 3));
    tu_text *file = tu_text_new();
    tu_bytes plain;
    require(picture && file && tu_image_encode(picture, kind, TU_JPEG_QUALITY, &plain),
            "a picture can be made");
    tu_text_add(file, plain.data, START_MARKER);
    tu_text_add(file, segment.data, segment.size);
    tu_text_add(file, plain.data + START_MARKER, plain.size - START_MARKER);
    write_file(path, (tu_bytes){(const void *)file->data, file->length});
}

/* Moves into a new folder inside the current one, with pictures wherever a dataset seeks them:
 * a.png, and t.jpg, which EXIF turns by a quarter. */
static void enter_scratch_folder(void)
{
    static const unsigned char turn[] = "\xFF\xE1\0\x22"
                                        "Exif\0\0MM\0*\0\0\0\x08"
                                        "\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
    TU_SCOPE;
    char name[] = "scratch-XXXXXX";
    tu_threads_set(1);
    require(mkdtemp(name) && chdir(name) == 0 && mkdir("images", 0777) == 0 &&
                mkdir("labels", 0777) == 0 && mkdir("Annotations", 0777) == 0 &&
                mkdir("JPEGImages", 0777) == 0,
            "a scratch folder can be made");
    write_picture("images/a.png", TU_IMAGE_PNG, (tu_bytes){turn, 0});
    write_picture("JPEGImages/a.png", TU_IMAGE_PNG, (tu_bytes){turn, 0});
    write_picture("JPEGImages/t.jpg", TU_IMAGE_JPEG, (tu_bytes){turn, sizeof turn - 1});
}

/* Takes the next of the parts of an input that stands for several files. */
static tu_bytes next_part(tu_bytes *rest)
{
    static const char separator[] = "\n~~~\n";
    const unsigned char *end = memmem(rest->data, rest->size, separator, strlen(separator));
    const tu_bytes part = {rest->data, end ? (size_t)(end - rest->data) : rest->size};
    const size_t used = end ? part.size + strlen(separator) : part.size;
    *rest = (tu_bytes){rest->data + used, rest->size - used};
    return part;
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
        .masks = tu_choice_index("coco|yolo|jsonl|labelstudio|cvat", target->kind) >= 0,
    };
    /* What tells the kinds apart sees the source too. --detections makes it stop there. */
    (void)tu_dataset_open(source, &(tu_read_options){.kind = -1, .detections = ""});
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
        const tu_bytes part = next_part(&rest);
        unlink(files.items[i]);
        if (part.size > 0)
            write_file(files.items[i], part);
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
    tu_classes_load("list.txt");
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

static tu_input *input_over(tu_bytes bytes)
{
    return tu_input_from_bytes(tu_tensor_from(TU_U8, TU_SHAPE((int64_t)bytes.size), bytes.data));
}

/* Folds all that a visitor can see into a hash. */
static bool digest_item(void *context, const char *list, const tu_tree *item)
{
    uLong *digest = context;
    (void)list;
    for (const tu_tree *node = item; node < item + item->span; node++) {
        const unsigned char shape[] = {(unsigned char)node->kind, (unsigned char)node->count};
        *digest = crc32_z(*digest, shape, sizeof shape);
        *digest = crc32_z(*digest, (const void *)node->name, strlen(node->name) + 1);
        *digest = crc32_z(*digest, (const void *)node->text, strlen(node->text) + 1);
    }
    return !tu_tree_get(item, "bad") || tu_fail("the visitor refuses");
}

static const char *outcome_of_list(const tu_text *list, int threads, bool *ok)
{
    uLong digest = 0;
    tu_threads_set(threads);
    *ok = tu_tree_stream_json(input_over((tu_bytes){(const void *)list->data, list->length}),
                              digest_item, &digest);
    tu_threads_set(1);
    return tu_sprintf("%lx %s", digest, *ok ? "" : tu_last_error()->message);
}

/* A long list is parsed in pieces, on several threads. The input is put into one so that the first
 * cut is sought from its middle on. */
static bool parse_long_list(const fuzz_target *target, const tu_tensor *input)
{
    enum { ITEMS_BEFORE_SHARING = 500, PIECE_SIZE = 32 << 10 };
    (void)target;
    tu_text *list = tu_text_new();
    if (!list || input->count > PIECE_SIZE)
        return list;
    tu_text_add(list, "[0", 2);
    for (int i = 1; i < ITEMS_BEFORE_SHARING; i++)
        tu_text_add(list, ",0", 2);
    tu_text_printf(list, ",%*s", PIECE_SIZE - (int)input->count / 2, "");
    tu_text_add(list, input->data, (size_t)input->count);
    tu_text_printf(list, ",\n{}%*s,{},\n{}]", PIECE_SIZE, "");
    bool ok = false;
    const char *shared = outcome_of_list(list, 2, &ok);
    const char *alone = outcome_of_list(list, 1, &ok);
    require(shared && alone && strcmp(shared, alone) == 0, "threads change no item and no error");
    return ok;
}

static bool score(tu_bytes truth, tu_bytes detections, tu_comparison comparison)
{
    static const double sigma = .1;
    static const int64_t limits[] = {1, 10};
    const tu_scoring_options options = {{NULL, 0, limits, TU_COUNT(limits), comparison, &sigma, 1}};
    tu_scoring *scoring = tu_scoring_new(&options);
    tu_input *input = input_over(truth);
    bool is_coco = false;
    if (!scoring || !input || !tu_is_coco_json(input, &is_coco) ||
        !tu_scoring_read_truth(scoring, input, "truth") ||
        !tu_scoring_read_detections(scoring, input_over(detections), "detections"))
        return false;
    const tu_record *measures = tu_scoring_finish(scoring);
    if (measures)
        use_record(measures);
    return measures;
}

/* The input is COCO's truth, and results for it. */
static bool parse_scoring(const fuzz_target *target, const tu_tensor *input)
{
    (void)target;
    tu_bytes rest = tu_tensor_bytes(input);
    const tu_bytes truth = next_part(&rest);
    score(truth, rest, TU_COMPARE_KEYPOINTS);
    score(truth, rest, TU_COMPARE_ORIENTED);
    return score(truth, rest, TU_COMPARE_BOXES) && score(truth, rest, TU_COMPARE_MASKS);
}
