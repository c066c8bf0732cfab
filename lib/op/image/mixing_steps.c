/* The steps that bring other images in, with their boxes and labels. */
#include <inttypes.h>
#include <string.h>

#include "core/element.h"
#include "op/array/join.h"
#include "op/box/fields.h"
#include "op/cast.h"
#include "op/dist/variates.h"
#include "op/image/draft.h"
#include "sink/blanks.h"

/* Floats, or a 0 or 1 for each class. */
static bool take_as_probabilities(tu_record *record, tu_tensor *label)
{
    for (int64_t i = 0; tu_is_integer(label->dtype) && i < label->count; i++) {
        if (tu_real_at(label, i) != 0 && tu_real_at(label, i) != 1)
            return tu_fail("label of shape %s holds %s, but mixing needs floats, a 0 or 1 for each "
                           "class, or one class number and --classes N",
                           TU_SHAPE_TEXT(&label->shape), tu_number_at(label, i).text);
    }
    return tu_record_set(record, "label", tu_convert(label, TU_F32)) || tu_fail_in("label");
}

bool tu_soften_label(tu_draft *draft)
{
    tu_tensor *label = tu_record_get(draft->record, "label");
    if (!label)
        return true;
    const tu_tensor *names = tu_record_get(draft->record, "classes");
    const int64_t classes = draft->plan->classes ? draft->plan->classes : names ? names->count : 0;
    const bool is_single = label->shape.rank == 0 || (label->count == 1 && classes > 1);
    if (label->dtype == TU_TEXT || tu_is_inexact(label->dtype) || !is_single)
        return take_as_probabilities(draft->record, label);
    if (classes == 0)
        return tu_fail("mixing turns label into probabilities, but there is no field classes; "
                       "--classes N says how many there are");
    const double number = tu_real_at(label, 0);
    if (number < 0 || number >= (double)classes)
        return tu_fail("label is %s, but there are %" PRId64 " classes",
                       tu_number_at(label, 0).text, classes);
    tu_tensor *soft = tu_tensor_zeros(TU_F32, TU_SHAPE(classes));
    if (soft)
        ((float *)soft->data)[(int64_t)number] = 1;
    return tu_record_set(draft->record, "label", soft);
}

/* Whether both have the field or neither has, of one type, and of one shape from this axis on. */
static bool check_alike(const tu_record *own, const tu_record *other, const char *name, int axis)
{
    const tu_tensor *a = tu_record_get(own, name);
    const tu_tensor *b = tu_record_get(other, name);
    if (!a || !b)
        return a == b ||
               tu_fail("only some of the records have %s; tfield --keep makes them alike", name);
    bool is_alike = a->dtype == b->dtype && a->shape.rank == b->shape.rank && a->shape.rank >= axis;
    for (; is_alike && axis < a->shape.rank; axis++)
        is_alike = a->shape.dim[axis] == b->shape.dim[axis];
    return is_alike ||
           tu_fail("cannot mix %s of %s %s with %s %s", name, tu_dtype_name(a->dtype),
                   TU_SHAPE_TEXT(&a->shape), tu_dtype_name(b->dtype), TU_SHAPE_TEXT(&b->shape));
}

static bool mix_labels(tu_record *own, const tu_record *other, double share)
{
    if (!check_alike(own, other, "label", 0))
        return false;
    if (!tu_record_get(own, "label"))
        return true;
    tu_tensor *label = tu_tensor_copy(tu_record_get(own, "label"));
    if (label)
        tu_pixel_kernels_for(TU_F32)->combine(label->data, 1 - share,
                                              tu_record_get(other, "label")->data, share,
                                              label->data, label->count);
    return tu_record_set(own, "label", label);
}

static bool has_no_rows(const tu_tensor *field)
{
    return field->shape.rank > 0 && field->shape.dim[0] == 0;
}

/* An empty list, such as np.array([]), has no type or shape that need match. */
static bool join_field(tu_record *own, const tu_record *other, const char *name)
{
    tu_tensor *const both[] = {tu_record_get(own, name), tu_record_get(other, name)};
    if (both[1] && (has_no_rows(both[0]) || has_no_rows(both[1])))
        return tu_record_set(own, name, both[!has_no_rows(both[1])]);
    return check_alike(own, other, name, 1) && tu_record_set(own, name, tu_concatenate(both, 2, 0));
}

static int64_t count_objects(const tu_record *record)
{
    int64_t count = 0;
    for (size_t i = 0; i < record->fields.count; i++) {
        const tu_field *field = &record->fields.items[i];
        if (tu_is_box_field(field->name) && field->tensor->shape.rank > 0)
            count = tu_max(count, field->tensor->shape.dim[0]);
    }
    return count;
}

static bool join_carried(tu_record *own, const tu_record *other, const char *name,
                         const int64_t counts[2])
{
    tu_tensor *const both[] = {tu_carried_field(own, name), tu_carried_field(other, name)};
    const tu_tensor *stacked = tu_stack_carried(name, both, 2, tu_max(counts[0], counts[1]));
    tu_tensor *parts[2];
    for (int i = 0; i < 2; i++) {
        parts[i] = tu_tensor_rows(tu_tensor_row(stacked, i), (tu_range){0, counts[i]});
        if (!parts[i])
            return false;
    }
    return tu_record_set(own, name, tu_concatenate(parts, 2, 0));
}

static bool are_carried(const tu_record *own, const tu_record *other, const char *name)
{
    return tu_record_get(own, name) == tu_carried_field(own, name) &&
           tu_record_get(other, name) == tu_carried_field(other, name);
}

static bool join_boxes(tu_record *own, const tu_record *other)
{
    const int64_t counts[] = {count_objects(own), count_objects(other)};
    for (size_t i = 0; i < own->fields.count; i++) {
        const char *name = own->fields.items[i].name;
        if (tu_is_box_field(name) &&
            !(are_carried(own, other, name) ? join_carried(own, other, name, counts)
                                            : join_field(own, other, name)))
            return false;
    }
    for (size_t i = 0; i < other->fields.count; i++) {
        const char *name = other->fields.items[i].name;
        if (tu_is_box_field(name) && !tu_record_get(own, name) &&
            !(are_carried(own, other, name) ? join_carried(own, other, name, counts)
                                            : check_alike(own, other, name, 1)))
            return false;
    }
    return true;
}

static bool paste_mask(tu_record *own, const tu_record *other, tu_region region)
{
    if (!check_alike(own, other, "mask", 0))
        return false;
    const tu_tensor *from = tu_record_get(other, "mask");
    if (!from || from->count == 0)
        return true;
    tu_tensor *mask = tu_tensor_copy(tu_record_get(own, "mask"));
    const size_t pixel =
        (size_t)tu_shape_product(&from->shape, 2, from->shape.rank) * from->item_size;
    for (int64_t y = region.rows.begin; mask && y < region.rows.end; y++) {
        const size_t offset = (size_t)(y * from->shape.dim[1] + region.columns.begin) * pixel;
        memcpy((char *)mask->data + offset, (const char *)from->data + offset,
               (size_t)tu_range_length(region.columns) * pixel);
    }
    return tu_record_set(own, "mask", mask);
}

static bool is_same_name(const tu_tensor *a, const tu_tensor *b, int64_t index)
{
    if (a->dtype != TU_TEXT || b->dtype != TU_TEXT)
        return a->dtype != TU_TEXT && b->dtype != TU_TEXT &&
               tu_exact_at(a, index) == tu_exact_at(b, index);
    const tu_bytes first = tu_text_at(a, index);
    const tu_bytes second = tu_text_at(b, index);
    return first.size == second.size && memcmp(first.data, second.data, first.size) == 0;
}

/* The partner's class numbers will be read against the record's own list. */
static bool check_classes(const tu_draft *draft, const tu_draft *partner, tu_step_kind kind)
{
    const tu_record *other = partner->record;
    const tu_tensor *a = tu_record_get(draft->record, "classes");
    const tu_tensor *b = tu_record_get(other, "classes");
    const bool brings_mask =
        kind != TU_STEP_MIXUP && (partner->is_mask || tu_record_get(other, "mask"));
    if (!a || !b || a == b ||
        !(brings_mask || tu_record_get(other, "label") || tu_record_get(other, "labels")))
        return true;
    bool are_same = a->count == b->count;
    for (int64_t i = 0; are_same && i < a->count; i++)
        are_same = is_same_name(a, b, i);
    return are_same ||
           tu_fail("cannot mix records whose classes differ; number their labels by one list");
}

static bool check_partner(const tu_draft *draft, const tu_draft *partner, bool needs_size)
{
    const tu_size own = tu_draft_size(draft);
    const tu_size other = tu_draft_size(partner);
    const tu_shape *a = TU_SHAPE(own.height, own.width, draft->pixels->shape.dim[2]);
    const tu_shape *b = TU_SHAPE(other.height, other.width, partner->pixels->shape.dim[2]);
    if (draft->dtype != partner->dtype || a->dim[2] != b->dim[2])
        return tu_fail("cannot mix images of %s %s and %s %s", tu_dtype_name(draft->dtype),
                       TU_SHAPE_TEXT(a), tu_dtype_name(partner->dtype), TU_SHAPE_TEXT(b));
    return !needs_size || tu_shape_equal(a, b) ||
           tu_fail("cannot mix images of %s and %s; put --resize or --letterbox first",
                   TU_SHAPE_TEXT(a), TU_SHAPE_TEXT(b));
}

/* A part of an image, and the region that it goes to. */
typedef struct {
    int64_t y;
    int64_t x;
    tu_region region;
} piece;

static bool cut_out(tu_draft *draft, const piece *part)
{
    return tu_draft_move(draft, tu_move_window(part->y, part->x, tu_region_size(part->region)));
}

static bool place(tu_draft *draft, const piece *part, tu_size frame)
{
    const tu_region *region = &part->region;
    return tu_draft_move(draft,
                         tu_move_window(-region->rows.begin, -region->columns.begin, frame)) &&
           tu_draft_follow(draft);
}

static bool paste(tu_draft *draft, tu_draft *partner, const piece *part, double share)
{
    return cut_out(partner, part) && tu_draft_draw(partner) &&
           tu_draft_tone(
               draft, (tu_tone){TU_TONE_PASTE, .other = partner->pixels, .region = part->region}) &&
           place(partner, part, tu_draft_size(draft)) &&
           paste_mask(draft->record, partner->record, part->region) &&
           join_boxes(draft->record, partner->record) &&
           mix_labels(draft->record, partner->record, share);
}

static double region_area(tu_region region)
{
    return (double)tu_range_length(region.rows) * (double)tu_range_length(region.columns);
}

/* Along one axis, an image ends at the centre or starts there. Returns its first pixel. */
static int64_t abut(int64_t length, int64_t centre, int64_t frame, bool is_after, tu_range *range)
{
    *range = is_after ? (tu_range){centre, tu_min(centre + length, frame)}
                      : (tu_range){tu_max(centre - length, 0), centre};
    return is_after ? 0 : length - tu_range_length(*range);
}

static bool mosaic(tu_draft *draft, tu_draft *const *partners, tu_random *random)
{
    const tu_size own = tu_draft_size(draft);
    const tu_size frame = {2 * own.height, 2 * own.width};
    const int64_t y = (own.height + 1) / 2 + tu_random_below(random, tu_max(own.height, 1));
    const int64_t x = (own.width + 1) / 2 + tu_random_below(random, tu_max(own.width, 1));
    const int64_t first_corner = tu_random_below(random, 4);
    double covered = 0;
    for (int i = 0; i < 4; i++) {
        tu_draft *source = i == 0 ? draft : partners[i - 1];
        const tu_size size = tu_draft_size(source);
        const int64_t corner = (first_corner + i) % 4;
        piece part;
        part.y = abut(size.height, y, frame.height, corner / 2, &part.region.rows);
        part.x = abut(size.width, x, frame.width, corner % 2, &part.region.columns);
        covered += region_area(part.region);
        if (i == 0 ? !cut_out(draft, &part) || !place(draft, &part, frame)
                   : !paste(draft, source, &part, region_area(part.region) / fmax(covered, 1)))
            return false;
    }
    return true;
}

static double draw_beta(double alpha, tu_random *random)
{
    const double first = tu_random_log_gamma(random, alpha);
    return 1 / (1 + exp(tu_random_log_gamma(random, alpha) - first));
}

/* The record's own image has the larger share, as its key and mask stay. */
static bool mixup(tu_draft *draft, tu_draft *partner, double weight)
{
    const double share = fmin(weight, 1 - weight);
    if (!draft->is_mask &&
        !(tu_draft_draw(partner) &&
          tu_draft_tone(draft, (tu_tone){TU_TONE_BLEND, share, .other = partner->pixels})))
        return false;
    return tu_draft_follow(draft) && tu_draft_follow(partner) &&
           join_boxes(draft->record, partner->record) &&
           mix_labels(draft->record, partner->record, share);
}

static tu_range draw_cut(int64_t length, double part, tu_random *random)
{
    const int64_t centre = tu_random_below(random, tu_max(length, 1));
    const int64_t half = (int64_t)(part * (double)length / 2);
    return (tu_range){tu_max(centre - half, 0), tu_min(centre + half, length)};
}

static bool cutmix(tu_draft *draft, tu_draft *partner, double weight, tu_random *random)
{
    const tu_size size = tu_draft_size(draft);
    const tu_range rows = draw_cut(size.height, sqrt(weight), random);
    const tu_range columns = draw_cut(size.width, sqrt(weight), random);
    const piece part = {rows.begin, columns.begin, {rows, columns}};
    return tu_draft_follow(draft) &&
           tu_follow_cover(draft->record, size, part.region, &draft->plan->following) &&
           paste(draft, partner, &part,
                 region_area(part.region) / fmax((double)size.height * (double)size.width, 1));
}

bool tu_mixing_step(tu_draft *draft, tu_step_kind kind, const double *values,
                    tu_draft *const *partners, tu_random *random)
{
    for (int64_t i = 0; i < tu_step_partners(kind); i++) {
        if (!check_partner(draft, partners[i], kind != TU_STEP_MOSAIC) ||
            !check_classes(draft, partners[i], kind))
            return false;
    }
    if (kind == TU_STEP_MOSAIC)
        return mosaic(draft, partners, random);
    const double weight = draw_beta(values[0], random);
    return kind == TU_STEP_MIXUP ? mixup(draft, partners[0], weight)
                                 : cutmix(draft, partners[0], weight, random);
}
