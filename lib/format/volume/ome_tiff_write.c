/* OME's XML for one series. It has no UUID, so that the same record gives the same bytes. */
#include <inttypes.h>
#include <math.h>

#include "core/element.h"
#include "format/volume/ome_tiff.h"

#define CREATOR "Creator=\"tensorutils\""

enum { Z, C, T, PAGE_AXES };

static const char letters[] = "ZCT";

typedef struct {
    const tu_space *space;
    const char *type;
    const char *unit;
    char order[PAGE_AXES + 1]; /* Their letters, the fastest first. */
    int64_t size[PAGE_AXES];
    int64_t folded[PAGE_AXES]; /* The size of an axis n that is folded into it, or 0. */
    int64_t height;
    int64_t width;
    int64_t samples;
} ome_image;

static const char *type_of(tu_dtype dtype)
{
    static const char *const names[TU_TEXT + 1] = {
        [TU_BOOL] = "bit",
        [TU_U8] = "uint8",
        [TU_U16] = "uint16",
        [TU_U32] = "uint32",
        [TU_I8] = "int8",
        [TU_I16] = "int16",
        [TU_I32] = "int32",
        [TU_F32] = "float",
        [TU_F64] = "double",
        [TU_C64] = "complex",
        [TU_C128] = "double-complex",
    };
    return names[dtype];
}

/* NULL if OME has no such unit. */
static const char *unit_of(const char *unit)
{
    const char *ours = tu_unit_spelling(unit);
    if (!ours)
        return !*unit                                                    ? "pixel"
               : tu_choice_index("fm|dm|thou|li|ft|yd|mi|pt", unit) >= 0 ? unit
                                                                         : NULL;
    return strcmp(ours, "um") == 0 ? "&#181;m" : strcmp(ours, "A") == 0 ? "&#197;" : ours;
}

/* Which of the three takes an axis n: one that is free, or else the one before it. Channels of RGB
 * pictures are read as n, so there they need no annotation. -1 if none can. */
static int host_for_batch(ome_image *image, int64_t size, int before)
{
    static const int hosts[] = {C, T, Z};
    for (size_t i = image->samples > 1 ? 0 : 1; i < TU_COUNT(hosts) + 1; i++) {
        const int host = hosts[i % TU_COUNT(hosts)];
        const bool has_own =
            tu_space_axis(image->space, "dct"[host]) >= 0 && (host != C || image->samples == 1);
        if (!has_own && !strchr(image->order, letters[host])) {
            image->folded[host] = host == C && image->samples > 1 ? 0 : size;
            return host;
        }
    }
    if (before < 0 || image->folded[before])
        return -1;
    image->folded[before] = size;
    return before;
}

static void make_fastest(ome_image *image, int axis)
{
    if (strchr(image->order, letters[axis]))
        return;
    memmove(image->order + 1, image->order, PAGE_AXES - 1);
    image->order[0] = letters[axis];
}

/* The axes that count pages keep their order. */
static bool arrange(ome_image *image, const tu_tensor *tensor, tu_tiff_plan *plan)
{
    const tu_space *space = image->space;
    const int64_t *dim = tensor->shape.dim;
    const int last = space->rank - 1;
    const int h = tu_space_axis(space, 'h');
    const int w = tu_space_axis(space, 'w');
    if (h < 0 || w < 0)
        return tu_fail("OME-TIFF needs the axes h and w; write .tif");
    plan->has_samples = space->layout[last] == 'c' && (dim[last] == 3 || dim[last] == 4) &&
                        tensor->dtype != TU_BOOL;
    image->samples = plan->has_samples ? dim[last] : 1;
    image->height = dim[h];
    image->width = dim[w];
    int count = 0;
    for (int axis = 0, before = -1; axis < space->rank - plan->has_samples; axis++) {
        const char letter = space->layout[axis];
        if (axis == h || axis == w)
            continue;
        plan->order[count++] = axis;
        if (letter == 'n' && dim[axis] == 1)
            continue;
        before = letter == 'n'   ? host_for_batch(image, dim[axis], before)
                 : letter == 'd' ? Z
                 : letter == 'c' ? C
                                 : T;
        if (before < 0)
            return tu_fail("OME-TIFF has no room for the axis n of %s; write .tif", space->layout);
        image->size[before] *= dim[axis];
        make_fastest(image, before);
    }
    plan->order[count++] = h;
    plan->order[count] = w;
    for (int axis = 0; axis < PAGE_AXES; axis++) {
        if (!strchr(image->order, letters[axis]))
            image->order[strlen(image->order)] = letters[axis];
    }
    return true;
}

static void add_step(tu_text *xml, const ome_image *image, char letter, const char *name)
{
    const int axis = tu_space_axis(image->space, letter);
    if (axis >= 0 && !isnan(image->space->spacing[axis]))
        tu_text_printf(xml, " %s=\"%s\" %sUnit=\"%s\"", name,
                       tu_number_format(image->space->spacing[axis], TU_F64).text, name,
                       letter == 't' ? "s" : image->unit);
}

/* Parts of an old description, where it has them. */
typedef struct {
    tu_bytes before; /* Its Pixels element. */
    tu_bytes tag;    /* The start of that. */
    tu_bytes channels;
    tu_bytes planes;
    const char *after;
} old_parts;

static tu_bytes span(const char *begin, const char *end)
{
    return (tu_bytes){(const unsigned char *)begin, (size_t)(end - begin)};
}

/* The first such element between those, or else the end. */
static const char *find_element(const char *begin, const char *end, const char *start)
{
    for (const char *at = strstr(begin, start); at && at < end; at = strstr(at + 1, start)) {
        if (strchr(" \t\r\n/>", at[strlen(start)]))
            return at;
    }
    return end;
}

/* The schema fixes their order: Channel, TiffData, Plane. */
static bool cut_old(const char *xml, old_parts *old)
{
    const char *end = strstr(xml, "</Pixels>");
    const char *start = end ? find_element(xml, end, "<Pixels") : NULL;
    if (start == end || strstr(end + 1, "</Pixels>"))
        return false;
    const char *inside = strchr(start, '>') + 1;
    const char *data = inside <= end ? find_element(inside, end, "<TiffData") : end;
    if (data == end)
        return false;
    const char *planes = find_element(data, end, "<Plane");
    *old = (old_parts){span(xml, start), span(start, inside), span(inside, data), span(planes, end),
                       end};
    return find_element(planes, end, "<TiffData") == end &&
           find_element(data, end, "<Channel") == end;
}

static bool had_size(const old_parts *old, int axis, int64_t size)
{
    const char *attribute = tu_sprintf("Size%c=\"%" PRId64 "\"", letters[axis], size);
    return old->after && attribute &&
           memmem(old->tag.data, old->tag.size, attribute, strlen(attribute));
}

static int64_t count_channels(const old_parts *old)
{
    const char *at = (const char *)old->channels.data;
    const char *end = at + old->channels.size;
    int64_t count = 0;
    for (; (at = find_element(at, end, "<Channel")) < end; at++)
        count++;
    return count;
}

/* Without its end tag. */
static void add_pixels(tu_text *xml, const ome_image *image, const old_parts *old)
{
    const int64_t *size = image->size;
    tu_text_printf(
        xml,
        "<Pixels ID=\"Pixels:0\" DimensionOrder=\"XY%s\" Type=\"%s\" BigEndian=\"false\" "
        "SizeX=\"%" PRId64 "\" SizeY=\"%" PRId64 "\" SizeZ=\"%" PRId64 "\" SizeC=\"%" PRId64
        "\" SizeT=\"%" PRId64 "\"%s",
        image->order, image->type, image->width, image->height, size[Z], size[C] * image->samples,
        size[T], image->samples > 1 ? " Interleaved=\"true\"" : "");
    add_step(xml, image, 'w', "PhysicalSizeX");
    add_step(xml, image, 'h', "PhysicalSizeY");
    add_step(xml, image, 'd', "PhysicalSizeZ");
    add_step(xml, image, 't', "TimeIncrement");
    tu_text_printf(xml, ">");
    const bool keeps_channels =
        had_size(old, C, size[C] * image->samples) && count_channels(old) == size[C];
    if (keeps_channels)
        tu_text_add(xml, old->channels.data, old->channels.size);
    for (int64_t c = 0; !keeps_channels && c < size[C]; c++)
        tu_text_printf(xml,
                       "<Channel ID=\"Channel:0:%" PRId64 "\" SamplesPerPixel=\"%" PRId64 "\"/>", c,
                       image->samples);
    tu_text_printf(xml, "<TiffData IFD=\"0\" PlaneCount=\"%" PRId64 "\"/>",
                   size[Z] * size[C] * size[T]);
    if (had_size(old, C, size[C] * image->samples) && had_size(old, Z, size[Z]) &&
        had_size(old, T, size[T]))
        tu_text_add(xml, old->planes.data, old->planes.size);
}

static bool has_folds(const ome_image *image)
{
    return image->folded[Z] || image->folded[C] || image->folded[T];
}

static void add_folds(tu_text *xml, const ome_image *image)
{
    static const int in_schema[] = {Z, T, C};
    tu_text_printf(xml, "<StructuredAnnotations><XMLAnnotation ID=\"Annotation:0\" "
                        "Namespace=\"openmicroscopy.org/omero/dimension/modulo\"><Value><Modulo "
                        "namespace=\"http://www.openmicroscopy.org/Schemas/Additions/2011-09\">");
    for (int i = 0; i < PAGE_AXES; i++) {
        if (image->folded[in_schema[i]])
            tu_text_printf(xml, "<ModuloAlong%c Type=\"other\" Start=\"0\" End=\"%" PRId64 "\"/>",
                           letters[in_schema[i]], image->folded[in_schema[i]] - 1);
    }
    tu_text_printf(xml, "</Modulo></Value></XMLAnnotation></StructuredAnnotations>");
}

static void add_document(tu_text *xml, const ome_image *image)
{
    tu_text_printf(xml, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>"
                        "<OME xmlns=\"http://www.openmicroscopy.org/Schemas/OME/2016-06\" "
                        "xmlns:xsi=\"http://www.w3.org/2001/XMLSchema-instance\" "
                        "xsi:schemaLocation=\"http://www.openmicroscopy.org/Schemas/OME/2016-06 "
                        "http://www.openmicroscopy.org/Schemas/OME/2016-06/ome.xsd\" " CREATOR
                        "><Image ID=\"Image:0\">");
    add_pixels(xml, image, &(old_parts){0});
    tu_text_printf(xml, "</Pixels>%s</Image>",
                   has_folds(image) ? "<AnnotationRef ID=\"Annotation:0\"/>" : "");
    if (has_folds(image))
        add_folds(xml, image);
    tu_text_printf(xml, "</OME>");
}

static bool add_revised(tu_text *xml, const ome_image *image, const char *description)
{
    old_parts old;
    const bool folds = has_folds(image) || strstr(description, "ModuloAlong");
    if (folds && strstr(description, CREATOR)) {
        add_document(xml, image);
        return true;
    }
    if (folds || !cut_old(description, &old))
        return tu_fail("its other metadata would be lost; write to another file");
    tu_text_add(xml, old.before.data, old.before.size);
    add_pixels(xml, image, &old);
    tu_text_add(xml, old.after, strlen(old.after));
    return true;
}

bool tu_ome_plan(const tu_tensor *tensor, const tu_space *space, const char *old,
                 tu_tiff_plan *plan)
{
    ome_image image = {space, type_of(tensor->dtype), unit_of(space->unit), .size = {1, 1, 1}};
    *plan = tu_tiff_plan_new();
    if (!image.type)
        return tu_fail("OME-TIFF cannot hold %s; use tcast %s, or write another .tif",
                       tu_dtype_name(tensor->dtype), tu_is_integer(tensor->dtype) ? "i32" : "f32");
    if (!image.unit)
        return tu_fail("OME-TIFF has no unit '%s'; write .tif", space->unit);
    if (tensor->count == 0)
        return tu_fail("TIFF cannot hold the shape %s", TU_SHAPE_TEXT(&tensor->shape));
    tu_text *xml = tu_text_new();
    if (!xml || !arrange(&image, tensor, plan) || (old && !add_revised(xml, &image, old)))
        return false;
    if (!old)
        add_document(xml, &image);
    plan->description = tu_text_string(xml);
    return true;
}
