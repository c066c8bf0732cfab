/* The pictures of a report. Which are wanted is known only at the end, so a picture is noted by its
 * file if it has one, sought again if it is in a dataset, and else kept small on the disk. */
#include <math.h>
#include <string.h>

#include "core/element.h"
#include "core/log.h"
#include "dataset/picture_source.h"
#include "dataset/score/state.h"
#include "op/draw/contrast.h"
#include "op/image/resample.h"

enum { LONGEST_SIDE = 512, QUALITY = 72 };

static bool is_drawable(const tu_tensor *image)
{
    return image && image->count > 0 && image->dtype != TU_TEXT && !tu_is_complex(image->dtype) &&
           (image->shape.rank == 2 || (image->shape.rank == 3 && image->shape.dim[2] <= 4));
}

/* One that has been padded, cropped or turned would not lie under its objects. */
static bool fits(const tu_tensor *image, const tu_scored_image *frame)
{
    if (!is_drawable(image) || frame->height <= 0 || frame->width <= 0)
        return is_drawable(image);
    const double one = (double)image->shape.dim[0] * (double)frame->width;
    return fabs(one - (double)image->shape.dim[1] * (double)frame->height) <= one / 50;
}

static tu_tensor *shrink(tu_tensor *image)
{
    const tu_size from = tu_image_size(image);
    const double scale = fmin(1, LONGEST_SIDE / (double)tu_max(from.height, from.width));
    const tu_size to = {tu_max(1, llrint((double)from.height * scale)),
                        tu_max(1, llrint((double)from.width * scale))};
    if (image->dtype == TU_U8 && image->shape.rank == 3 && image->shape.dim[2] == 3) {
        const tu_move move = {{{(double)to.width / (double)from.width, 0, 0, 0,
                                (double)to.height / (double)from.height, 0, 0, 0, 1}},
                              to};
        return tu_resample(image, &(tu_path){from, &move, 1},
                           &(tu_sampling){TU_FILTER_BILINEAR, true}, TU_U8);
    }
    tu_canvas canvas = tu_canvas_style(false, 1);
    if (!tu_canvas_allocate(&canvas, to.height, to.width))
        return NULL;
    tu_panel panel = {TU_PANEL_IMAGE, image};
    if (!tu_choose_scales(&panel, 1, &(tu_look){0}))
        return NULL;
    tu_draw_image(&canvas, (tu_rect){0, 0, to.width, to.height}, &panel);
    return canvas.pixels;
}

static bool encode(tu_tensor *image, tu_bytes *jpeg)
{
    const tu_tensor *small = shrink(image);
    return small && tu_image_encode(small, TU_IMAGE_JPEG, QUALITY, jpeg);
}

/* The report's folder is not made until there is a report. */
static tu_output *open_spool(const char *report)
{
    const char *folder = report;
    while (folder && !tu_is_folder(folder) && strcmp(folder, ".") != 0)
        folder = tu_folder_of(folder);
    const char *beside = tu_join_path(folder, "thumbnails");
    return beside ? tu_output_spool(beside) : NULL;
}

static bool spool(tu_scoring *scoring, tu_tensor *picture, tu_scored_image *image)
{
    TU_SCOPE;
    tu_bytes jpeg;
    if (!scoring->thumbnails)
        scoring->thumbnails = tu_retain(open_spool(scoring->options.report));
    if (!scoring->thumbnails || !encode(picture, &jpeg) ||
        !tu_output_write(scoring->thumbnails, jpeg.data, jpeg.size))
        return false;
    image->thumbnail.begin = scoring->thumbnails_size;
    image->thumbnail.end = scoring->thumbnails_size += (int64_t)jpeg.size;
    return true;
}

static bool is_picture_file(const char *path)
{
    return path && tu_has_extension(path, TU_READABLE_PICTURE_EXTENSIONS) && tu_is_file(path);
}

static const char *file_of(const tu_scoring *scoring, const tu_record *record, const char *key)
{
    const tu_tensor *field = tu_record_get(record, "path");
    const tu_tensor *picture = tu_record_get(record, "image");
    const char *folder = scoring->options.images;
    const char *const paths[] = {
        field && field->dtype == TU_TEXT && field->count == 1 ? tu_string_at(field, 0) : NULL,
        folder && key ? tu_locate_picture(folder, key) : NULL,
        picture ? tu_picture_source_path(picture) : NULL};
    for (size_t i = 0; i < TU_COUNT(paths); i++) {
        if (is_picture_file(paths[i]))
            return paths[i];
    }
    return NULL;
}

bool tu_scoring_note_picture(tu_scoring *scoring, const tu_record *record, tu_scored_image *image)
{
    if (!scoring->options.report || image->path || image->thumbnail.end > 0)
        return true;
    tu_tensor *picture = tu_record_get(record, "image");
    image->path = file_of(scoring, record, image->key);
    if (image->path || !fits(picture, image))
        return tu_scoring_keep_string(scoring, &image->path);
    if (image->height <= 0 || image->width <= 0) {
        image->height = picture->shape.dim[0];
        image->width = picture->shape.dim[1];
    }
    return spool(scoring, picture, image);
}

/* A picture that cannot be had leaves a blank, since the scores do not depend on it. */
static bool excuse(void)
{
    if (tu_last_error()->kind == TU_ERROR_FATAL)
        return false;
    tu_explain("the report lacks a picture: %s", tu_last_error()->message);
    return true;
}

/* `kept` gets the JPEG, which outlives the picture's scope in it. */
static bool take_picture(const tu_scoring *scoring, tu_tensor *picture, tu_thumbnail *to,
                         tu_text *kept)
{
    tu_bytes jpeg;
    if (!picture)
        return excuse();
    if (!fits(picture, &scoring->images.items[to->image]))
        return true;
    if (!encode(picture, &jpeg))
        return excuse();
    tu_text_add(kept, jpeg.data, jpeg.size);
    if (!tu_text_string(kept))
        return false;
    to->jpeg = (tu_bytes){(const unsigned char *)kept->data, kept->length};
    if (to->height <= 0 || to->width <= 0) {
        to->height = picture->shape.dim[0];
        to->width = picture->shape.dim[1];
    }
    return true;
}

static bool take_file(const tu_scoring *scoring, const char *path, tu_thumbnail *to)
{
    tu_text *kept = tu_text_new();
    TU_SCOPE;
    tu_input *input = kept ? tu_input_open(path, NULL) : NULL;
    const tu_tensor *file = input ? tu_input_take_rest(input) : NULL;
    const tu_image_options options = {.channels = TU_USUAL_CHANNELS};
    tu_tensor *picture = file ? tu_picture_decode(tu_tensor_bytes(file), &options) : NULL;
    if (!picture)
        tu_error_prefix("%s", path);
    return kept && take_picture(scoring, picture, to, kept);
}

/* The thumbnails that are still blank, by their keys; and for each, room for its bytes. */
typedef struct {
    const tu_scoring *scoring;
    tu_collection *truth;
    tu_dict *places;
    tu_thumbnail *thumbnails;
    tu_text **kept;
    size_t left;
} search;

static bool look_at_next(search *self)
{
    TU_SCOPE;
    tu_ticket ticket;
    const bool ok = tu_collection_next(self->truth, NULL, &ticket);
    if (!ok || !ticket.dataset) {
        self->left = 0;
        return ok || excuse();
    }
    const char *key = ticket.packed ? tu_record_key(ticket.packed) : ticket.sample->key;
    const int64_t *place = key ? tu_dict_find(self->places, key, strlen(key)) : NULL;
    if (!place || self->thumbnails[*place].jpeg.data)
        return true;
    self->left--;
    tu_record *record = tu_ticket_stub(&ticket);
    const bool is_loaded = record && tu_collection_load(self->truth, record, false);
    return take_picture(self->scoring, is_loaded ? tu_record_need(record, "image") : NULL,
                        &self->thumbnails[*place], self->kept[*place]);
}

static bool search_truth(const tu_scoring *scoring, tu_thumbnail *thumbnails, size_t count)
{
    search self = {scoring, NULL, tu_dict_new(), thumbnails, tu_alloc(count, sizeof(tu_text *))};
    if (!self.places || !self.kept)
        return false;
    for (size_t i = 0; i < count; i++) {
        const char *key = scoring->images.items[thumbnails[i].image].key;
        if (thumbnails[i].jpeg.data || !key)
            continue;
        self.kept[i] = tu_text_new();
        self.left++;
        if (!self.kept[i] || !tu_dict_put(self.places, key, strlen(key), (int64_t)i))
            return false;
    }
    TU_SCOPE;
    if (self.left > 0 &&
        !(self.truth = tu_scoring_open_dataset(scoring, scoring->truth_path, true, true)))
        return excuse();
    while (self.left > 0) {
        if (!look_at_next(&self))
            return false;
    }
    return true;
}

bool tu_scoring_find_thumbnails(const tu_scoring *scoring, tu_thumbnail *thumbnails, size_t count)
{
    const tu_tensor *spooled = scoring->thumbnails ? tu_output_contents(scoring->thumbnails) : NULL;
    if (scoring->thumbnails && !spooled)
        return false;
    for (tu_thumbnail *to = thumbnails; to < thumbnails + count; to++) {
        const tu_scored_image *image = &scoring->images.items[to->image];
        *to = (tu_thumbnail){to->image, .height = image->height, .width = image->width};
        if (spooled && image->thumbnail.end > 0)
            to->jpeg = (tu_bytes){(const unsigned char *)spooled->data + image->thumbnail.begin,
                                  (size_t)tu_range_length(image->thumbnail)};
        else if (image->path && !take_file(scoring, image->path, to))
            return false;
    }
    return !scoring->truth_hides_pictures || search_truth(scoring, thumbnails, count);
}
