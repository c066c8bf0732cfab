/* A TIFF file as the picture that it shows, where format/image/tiff.c gives its samples. */
#include "core/loop.h"
#include "format/image/codec.h"
#include "format/image/tiff_pages.h"
#include "format/image/tiff_write.h"
#include "format/registry.h"

enum { INKS = 4, MOST_BANDS_AS_WIDTH = 16 };

/* What a page's samples mean. */
typedef enum { AS_STORED, FEW_GREYS, WHITE_IS_ZERO, PALETTE, CMYK, PREMULTIPLIED } colouring;

typedef enum { FIRST_PAGE, PAGES_ARE_BANDS, PAGES_ARE_ROWS } arrangement;

typedef struct {
    tu_tiff_pages pages;
    int64_t photometric;
    int64_t samples;
    int alpha; /* The EXTRASAMPLE_* of the first sample after the colours. */
    colouring colouring;
    arrangement arrangement;
} picture;

static bool is_grey(const picture *self)
{
    return self->photometric <= PHOTOMETRIC_MINISBLACK;
}

static bool choose_colouring(picture *self)
{
    tu_tiff_layout *page = &self->pages.page;
    const bool is_small = page->dtype == TU_BOOL || page->dtype == TU_U8 || page->dtype == TU_U16;
    switch (self->photometric) {
    case PHOTOMETRIC_MINISWHITE:
        self->colouring = tu_is_inexact(page->dtype) ? AS_STORED : WHITE_IS_ZERO;
        return true;
    case PHOTOMETRIC_PALETTE:
        self->colouring = PALETTE;
        return is_small || tu_fail("a TIFF palette of %d bits is not supported", page->bits);
    case PHOTOMETRIC_SEPARATED:
        if (self->samples < INKS || tu_tiff_tag(self->pages.file, TIFFTAG_INKSET) != INKSET_CMYK)
            return true;
        self->colouring = CMYK;
        return is_small || tu_fail("CMYK in %s is not supported", tu_dtype_name(page->dtype));
    case PHOTOMETRIC_CIELAB:
        page->needs_colours = true;
        page->dtype = TU_U8;
        page->shape.dim[PLANES] = 1;
        page->shape.dim[SAMPLES] = self->samples = 3;
        return true;
    case PHOTOMETRIC_ICCLAB:
    case PHOTOMETRIC_ITULAB:
        return tu_fail("a TIFF in the Lab colours of ICC or ITU is not supported");
    default:
        /* Bits with named axes are an array of truths, as tu_tiff_encode writes one. */
        if (page->bits < 8 && !(page->bits == 1 && *self->pages.axes))
            self->colouring = FEW_GREYS;
        else if (is_small && self->alpha == EXTRASAMPLE_ASSOCALPHA && self->samples <= 4)
            self->colouring = PREMULTIPLIED;
        return true;
    }
}

/* Unless it is told otherwise, tifffile stores H,W,C as H pages that are C wide. */
static bool pages_are_rows(const tu_tiff_pages *pages)
{
    const int64_t *dim = pages->page.shape.dim;
    if (!pages->has_shape ||
        !tu_shape_equal(&pages->shape, TU_SHAPE(pages->count, dim[HEIGHT], dim[WIDTH])))
        return false;
    if (*pages->axes)
        return strncmp(pages->axes, "YX", 2) == 0;
    return dim[WIDTH] <= MOST_BANDS_AS_WIDTH && dim[WIDTH] < tu_min(pages->count, dim[HEIGHT]);
}

static int channels_of_page(const picture *self)
{
    const int64_t extra = self->colouring == PALETTE ? 2 : self->colouring == CMYK ? -1 : 0;
    return (int)(self->samples + extra);
}

static tu_image_info describe(const picture *self)
{
    const tu_tiff_pages *pages = &self->pages;
    const int64_t *dim = pages->page.shape.dim;
    const int orientation = (int)tu_tiff_tag(pages->file, TIFFTAG_ORIENTATION);
    const int channels =
        self->arrangement == FIRST_PAGE ? channels_of_page(self) : (int)pages->count;
    tu_image_info info = self->arrangement == PAGES_ARE_ROWS
                             ? tu_image_describe(pages->count, dim[HEIGHT], (int)dim[WIDTH], 1)
                             : tu_image_describe(dim[HEIGHT], dim[WIDTH], channels, orientation);
    const bool has_axis = pages->has_shape && pages->shape.rank > 2 + (self->samples > 1);
    const bool has_own_axis = has_axis && pages->shape.dim[pages->shape.rank - 1] == 1;
    const bool has_alpha = channels == 2 && self->alpha != EXTRASAMPLE_UNSPECIFIED;
    info.has_bands = self->arrangement != FIRST_PAGE || channels > 4 || has_own_axis ||
                     (is_grey(self) && channels > 1 && !has_alpha);
    info.is_stack = (pages->count > 1 || (has_axis && pages->shape.dim[0] == 1)) &&
                    tu_choice_index("CYX|SYX|YXC|YXS", pages->axes) < 0;
    return info;
}

static bool open_picture(tu_bytes bytes, picture *self)
{
    *self = (picture){0};
    const tu_tiff_pages *pages = &self->pages;
    if (!tu_tiff_find_pages(tu_tiff_source_new(bytes, NULL), &self->pages) ||
        !tu_image_refuse_another(tu_tiff_what_follows(pages), TU_IMAGE_TIFF, "TIFF"))
        return false;
    const tu_tiff *file = pages->file;
    uint16_t photometric = PHOTOMETRIC_MINISBLACK;
    uint16_t extra_count = 0;
    const uint16_t *extras = NULL;
    file->lib.TIFFGetField(file->tiff, TIFFTAG_PHOTOMETRIC, &photometric);
    file->lib.TIFFGetField(file->tiff, TIFFTAG_EXTRASAMPLES, &extra_count, &extras);
    self->photometric = photometric;
    self->alpha = extra_count == 1 ? extras[0] : EXTRASAMPLE_UNSPECIFIED;
    self->samples = pages->page.shape.dim[PLANES] * pages->page.shape.dim[SAMPLES];
    if (pages->count > 1 && !pages->odd_page && self->samples == 1 && is_grey(self))
        self->arrangement = pages_are_rows(pages) ? PAGES_ARE_ROWS : PAGES_ARE_BANDS;
    return choose_colouring(self);
}

static uint64_t sample_at(const tu_tensor *samples, int64_t index)
{
    const unsigned char *data = samples->data;
    return tu_load_number(data + (size_t)index * samples->item_size, samples->item_size, false);
}

/* A palette's red, green and blue have 16 bits, but some programs put 8 there. */
typedef struct {
    const uint16_t *levels[3];
    int shift;
} palette;

static bool read_palette(const picture *self, palette *colours)
{
    const tu_tiff *file = self->pages.file;
    const uint16_t **levels = colours->levels;
    if (!file->lib.TIFFGetField(file->tiff, TIFFTAG_COLORMAP, levels, levels + 1, levels + 2))
        return tu_fail("unreadable TIFF: its palette is missing");
    for (int i = 0; i < 3 << self->pages.page.bits; i++) {
        if (levels[i % 3][i / 3] > UINT8_MAX)
            colours->shift = 8;
    }
    return true;
}

/* Channel c of the pixel whose samples start at `at`, in a range that ends at `most`. */
static uint64_t true_value(const picture *self, const tu_tensor *samples, int64_t at, int c,
                           uint64_t most)
{
    if (self->colouring == CMYK && c < 3)
        return ((most - sample_at(samples, at + c)) * (most - sample_at(samples, at + 3)) +
                most / 2) /
               most;
    const uint64_t value = sample_at(samples, at + c + (self->colouring == CMYK));
    if (self->colouring == PREMULTIPLIED && c < self->samples - 1) {
        const uint64_t alpha = sample_at(samples, at + self->samples - 1);
        return alpha == 0 ? 0 : value < alpha ? value * most / alpha : most;
    }
    return self->colouring == WHITE_IS_ZERO && c == 0 ? most - value : value;
}

/* From pages, H, W, samples to pages, H, W, channels. Depths below 8 bits are scaled to u8. */
static tu_tensor *true_colours(const picture *self, const tu_tensor *samples)
{
    const int bits = self->pages.page.bits;
    const uint64_t most = UINT64_MAX >> (64 - bits);
    const bool has_palette = self->colouring == PALETTE;
    const bool scales = has_palette || bits < 8;
    palette colours = {0};
    if (has_palette && !read_palette(self, &colours))
        return NULL;
    const int channels = channels_of_page(self);
    tu_shape shape = samples->shape;
    shape.dim[3] = channels;
    tu_tensor *image = tu_tensor_new(scales ? TU_U8 : samples->dtype, &shape);
    unsigned char *out = image ? image->data : NULL;
    for (int64_t at = 0; out && at < samples->count; at += self->samples) {
        for (int c = 0; c < channels; c++, out += image->item_size) {
            if (has_palette && c < 3) {
                *out = (uint8_t)(colours.levels[c][sample_at(samples, at)] >> colours.shift);
                continue;
            }
            const uint64_t value = true_value(self, samples, at, has_palette ? c - 2 : c, most);
            if (scales)
                *out = (uint8_t)(value * UINT8_MAX / most);
            else
                memcpy(out, &value, image->item_size);
        }
    }
    return image;
}

/* Makes pages, H, W, C of the samples as they are stored. */
static tu_tensor *interleaved(const tu_tensor *stored)
{
    if (!stored)
        return NULL;
    const int64_t *dim = stored->shape.dim;
    const int order[AXES] = {PAGES, HEIGHT, WIDTH, SAMPLES, PLANES};
    return tu_tensor_view(
        tu_tensor_permute(stored, order), 0,
        TU_SHAPE(dim[PAGES], dim[HEIGHT], dim[WIDTH], dim[PLANES] * dim[SAMPLES]));
}

static bool probe(tu_bytes file, tu_image_info *info)
{
    picture self;
    if (!open_picture(file, &self))
        return false;
    *info = describe(&self);
    return true;
}

static tu_tensor *decode(tu_bytes file, const tu_image_options *options, tu_image_info *info)
{
    picture self;
    if (!open_picture(file, &self))
        return NULL;
    *info = describe(&self);
    const int64_t count = self.arrangement == FIRST_PAGE ? 1 : self.pages.count;
    tu_tensor *pages = interleaved(tu_tiff_read_pages(&self.pages, count));
    if (pages && self.colouring != AS_STORED && !options->indices)
        pages = true_colours(&self, pages);
    if (!pages || self.arrangement == FIRST_PAGE)
        return tu_tensor_row(pages, 0);
    const int64_t *dim = pages->shape.dim;
    tu_tensor *stack = tu_tensor_view(pages, 0, TU_SHAPE(dim[0], dim[1], dim[2]));
    return self.arrangement == PAGES_ARE_ROWS ? stack : tu_tensor_permute(stack, (int[]){1, 2, 0});
}

const tu_image_codec tu_tiff_codec = {&tu_tiff_format, "tif", probe, decode, tu_tiff_encode, NULL};
