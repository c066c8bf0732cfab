/* Each colour step: as tones, unless it looks at neighbouring pixels. */
#include <inttypes.h>

#include "core/loop.h"
#include "op/array/join.h"
#include "op/image/clahe.h"
#include "op/image/draft.h"
#include "op/image/motion_blur.h"
#include "op/image/separable.h"

enum { ERASE_ATTEMPTS = 10 };

static const void *colour_row(const tu_draft *draft, tu_pixel_value colour)
{
    return tu_colour_row(colour, tu_compute_dtype(draft->dtype), tu_draft_size(draft).width,
                         draft->pixels->shape.dim[2]);
}

static bool linear(tu_draft *draft, double gain, tu_pixel_value offset)
{
    const tu_tone tone = {TU_TONE_LINEAR, gain, .row = colour_row(draft, offset)};
    return tone.row && tu_draft_tone(draft, tone);
}

static bool brighten(tu_draft *draft, double amount)
{
    return linear(draft, 1, (tu_pixel_value){&amount, 1});
}

static bool contrast(tu_draft *draft, double factor)
{
    if (!tu_draft_draw_moves(draft))
        return false;
    const size_t channels = (size_t)draft->pixels->shape.dim[2];
    double *offsets = tu_toned_means(draft->pixels, draft->tones.items, draft->tones.count);
    for (size_t c = 0; offsets && c < channels; c++)
        offsets[c] *= 1 - factor;
    return offsets && linear(draft, factor, (tu_pixel_value){offsets, channels});
}

static bool check_channels(int64_t channels)
{
    return channels <= 4 ||
           tu_fail("the last axis must hold grey, RGB or RGBA, but has %" PRId64 " channels",
                   channels);
}

/* Grey has no colour to change, with or without alpha. */
static bool recolour(tu_draft *draft, tu_tone_kind kind, double amount)
{
    const int64_t channels = draft->pixels->shape.dim[2];
    return check_channels(channels) &&
           (channels < 3 || tu_draft_tone(draft, (tu_tone){kind, amount}));
}

static bool blur(tu_draft *draft, double sigma)
{
    if (!tu_draft_draw(draft))
        return false;
    draft->pixels = tu_blur(draft->pixels, sigma, tu_compute_dtype(draft->dtype));
    return draft->pixels;
}

static bool motion_blur(tu_draft *draft, double length, double degrees)
{
    if (!tu_draft_draw(draft))
        return false;
    const tu_dtype to = draft->is_at_last_step ? draft->dtype : tu_compute_dtype(draft->dtype);
    draft->pixels = tu_motion_blur(draft->pixels, length, degrees, to);
    return draft->pixels;
}

static tu_tensor *through_jpeg(const tu_tensor *image, int quality)
{
    tu_bytes file;
    if (!tu_image_encode(image, TU_IMAGE_JPEG, quality, &file))
        return NULL;
    return tu_tensor_view(tu_picture_decode(file, NULL), 0, &image->shape);
}

static tu_tensor *some_channels(tu_tensor *image, int64_t first, int64_t count)
{
    const int64_t *dim = image->shape.dim;
    int64_t strides[TU_MAX_RANK];
    tu_tensor_strides(image, strides);
    return count == dim[2]
               ? image
               : tu_tensor_gather(image, (char *)image->data + (size_t)first * image->item_size,
                                  TU_SHAPE(dim[0], dim[1], count), strides);
}

/* The steps that are defined on the whole numbers of grey or RGB. Alpha stays. */
static bool quantised_step(tu_draft *draft, tu_step_kind kind, const double *values)
{
    const int64_t channels = draft->pixels->shape.dim[2];
    const int64_t colours = channels < 3 ? 1 : 3;
    const bool takes_u16 = kind == TU_STEP_CLAHE && colours == 1;
    if (draft->dtype != TU_U8 && !(takes_u16 && draft->dtype == TU_U16))
        return tu_fail("it takes u8%s, not %s; put it before tcast, or after tcast u8 --rescale",
                       takes_u16 ? " or u16" : "", tu_dtype_name(draft->dtype));
    if (!check_channels(channels) || !tu_draft_round(draft))
        return false;
    tu_tensor *parts[2] = {some_channels(draft->pixels, 0, colours)};
    if (!parts[0])
        return false;
    parts[0] = kind == TU_STEP_JPEG ? through_jpeg(parts[0], (int)values[0])
                                    : tu_clahe(parts[0], values[0],
                                               (tu_size){(int64_t)values[1], (int64_t)values[2]});
    if (parts[0] && channels > colours) {
        parts[1] = some_channels(draft->pixels, colours, 1);
        parts[0] = parts[1] ? tu_concatenate(parts, 2, 2) : NULL;
    }
    draft->pixels = parts[0];
    return draft->pixels;
}

/* The shapes of torchvision's RandomErasing; if none fits, the image's own shape. */
static tu_size erased_size(tu_size frame, double share, tu_random *random)
{
    const double area = share * (double)frame.height * (double)frame.width;
    for (int attempt = 0; attempt < ERASE_ATTEMPTS; attempt++) {
        const double aspect = exp(tu_draw_between(random, log(0.3), log(3.3)));
        const tu_size size = {llrint(sqrt(area * aspect)), llrint(sqrt(area / aspect))};
        if (size.height <= frame.height && size.width <= frame.width)
            return size;
    }
    return (tu_size){llrint(sqrt(share) * (double)frame.height),
                     llrint(sqrt(share) * (double)frame.width)};
}

static bool erase(tu_draft *draft, double share, tu_random *random)
{
    const tu_size frame = tu_draft_size(draft);
    const tu_size size = erased_size(frame, share, random);
    const int64_t y = tu_random_below(random, frame.height - size.height + 1);
    const int64_t x = tu_random_below(random, frame.width - size.width + 1);
    const tu_tone tone = {TU_TONE_PAINT, .row = colour_row(draft, draft->plan->sampling.fill),
                          .region = {{y, y + size.height}, {x, x + size.width}}};
    return tone.row && tu_draft_tone(draft, tone);
}

static bool distort(tu_draft *draft, bool is_contrast_first, tu_random *random)
{
    const double amount = tu_draw_between(random, -55, is_contrast_first ? 30 : 20);
    const double factor = tu_draw_between(random, 0.45, 1.5);
    return (is_contrast_first ? contrast(draft, factor) && brighten(draft, amount)
                              : brighten(draft, amount) && contrast(draft, factor)) &&
           tu_draft_tone(draft, (tu_tone){TU_TONE_CLIP, 0, 255});
}

bool tu_colour_step(tu_draft *draft, tu_step_kind kind, const double *values, tu_random *random)
{
    const tu_size size = tu_draft_size(draft);
    if (size.height == 0 || size.width == 0 || draft->pixels->shape.dim[2] == 0)
        return true;
    switch (kind) {
    case TU_STEP_BRIGHTNESS:
        return brighten(draft, values[0]);
    case TU_STEP_GAIN:
        return linear(draft, values[0], (tu_pixel_value){0});
    case TU_STEP_CONTRAST:
        return contrast(draft, values[0]);
    case TU_STEP_SATURATION:
        return recolour(draft, TU_TONE_SATURATION, values[0]);
    case TU_STEP_HUE:
        return recolour(draft, TU_TONE_HUE, values[0]);
    case TU_STEP_GRAY:
        return recolour(draft, TU_TONE_GRAY, 0);
    case TU_STEP_GAMMA:
        return tu_draft_tone(draft,
                             (tu_tone){TU_TONE_GAMMA, values[0], tu_full_scale(draft->dtype)});
    case TU_STEP_BLUR:
        return blur(draft, values[0]);
    case TU_STEP_MOTION_BLUR:
        return motion_blur(draft, values[0], values[1]);
    case TU_STEP_CLAHE:
    case TU_STEP_JPEG:
        return quantised_step(draft, kind, values);
    case TU_STEP_NOISE:
        return tu_draft_tone(draft, (tu_tone){TU_TONE_NOISE, values[0], .random = *random});
    case TU_STEP_ERASE:
        return erase(draft, values[0], random);
    case TU_STEP_CLIP:
        return tu_draft_tone(draft, (tu_tone){TU_TONE_CLIP, values[0], values[1]});
    default:
        return distort(draft, values[0] == 1, random);
    }
}
