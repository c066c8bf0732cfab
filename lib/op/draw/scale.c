#include "op/draw/scale.h"

#include <float.h>
#include <stdio.h>
#include <string.h>

/* Beyond this, differences of values could overflow. */
static const double largest = DBL_MAX / 8;

void tu_extend(tu_scale *extent, const tu_tensor *tensor, int64_t first, int64_t step)
{
    double low = extent->low;
    double high = extent->high;
    for (int64_t i = first; i < tensor->count; i += step) {
        const double value = tu_shown_at(tensor, i);
        if (isfinite(value) && (value > 0 || !extent->is_logarithmic)) {
            low = value < low ? value : low;
            high = value > high ? value : high;
        }
    }
    extent->low = low;
    extent->high = high;
}

tu_scale tu_extent_of(const tu_tensor *tensor, bool is_logarithmic)
{
    tu_scale extent = {INFINITY, -INFINITY, is_logarithmic};
    tu_extend(&extent, tensor, 0, 1);
    return extent;
}

tu_scale tu_scale_of(const tu_tensor *tensor, bool is_logarithmic)
{
    return tu_scale_over(tu_extent_of(tensor, is_logarithmic));
}

tu_scale tu_scale_over(tu_scale extent)
{
    const bool is_logarithmic = extent.is_logarithmic;
    if (extent.low > extent.high)
        return is_logarithmic ? (tu_scale){1, 10, true} : (tu_scale){0, 1, false};
    const double low = fmin(fmax(extent.low, -largest), largest);
    const double high = fmin(fmax(extent.high, -largest), largest);
    if (low < high)
        return (tu_scale){low, high, is_logarithmic};
    const double margin = fabs(low) >= DBL_MIN ? fabs(low) / 2 : 1;
    return (tu_scale){low - (is_logarithmic ? low / 2 : margin), high + margin, is_logarithmic};
}

double tu_scale_level(const tu_scale *scale, double value)
{
    if (!scale->is_logarithmic)
        return (value - scale->low) / (scale->high - scale->low);
    if (value <= 0)
        return -INFINITY;
    return (log(value) - log(scale->low)) / (log(scale->high) - log(scale->low));
}

bool tu_scale_shows(const tu_scale *scale, bool is_fixed, double value)
{
    return isfinite(value) && (value > 0 || !scale->is_logarithmic) &&
           (!is_fixed || (value >= scale->low && value <= scale->high));
}

bool tu_are_whole(const tu_tensor *tensor)
{
    for (int64_t i = 0; i < tensor->count; i++) {
        if (tu_shown_at(tensor, i) > floor(tu_shown_at(tensor, i)))
            return false;
    }
    return true;
}

tu_number_text tu_short_number(double value, int digits)
{
    tu_number_text number;
    if (fabs(value) < 1e9 && (value == floor(value) || fabs(value) >= pow(10, digits) - 0.5))
        snprintf(number.text, sizeof number.text, "%.0f", value + 0.0);
    else
        snprintf(number.text, sizeof number.text, "%.*g", digits, isnan(value) ? NAN : value);
    return number;
}

tu_scale tu_scale_padded(tu_scale scale, double share)
{
    if (scale.is_logarithmic) {
        const double factor = exp((log(scale.high) - log(scale.low)) * share);
        return (tu_scale){fmax(scale.low / factor, DBL_TRUE_MIN),
                          fmin(scale.high * factor, DBL_MAX), true};
    }
    const double margin = (scale.high - scale.low) * share;
    return (tu_scale){scale.low - margin, scale.high + margin, false};
}

/* Labels a value with the digits that tell it from one `step` away. */
static void add_tick(tu_ticks *ticks, double value, double step, bool uses_exponent)
{
    if (ticks->count == TU_MOST_TICKS)
        return;
    char *label = ticks->labels[ticks->count];
    const int last_place = (int)floor(log10(step) + 1e-9);
    if (value == 0) {
        snprintf(label, sizeof ticks->labels[0], "0");
    } else if (uses_exponent) {
        const int64_t decimals = (int)floor(log10(fabs(value)) + 1e-9) - last_place;
        snprintf(label, sizeof ticks->labels[0], "%.*e", (int)tu_clamp(decimals, 0, 16), value);
    } else {
        snprintf(label, sizeof ticks->labels[0], "%.*f", (int)tu_clamp(-last_place, 0, 20), value);
    }
    ticks->longest = (int)tu_max(ticks->longest, (int64_t)strlen(label));
    ticks->values[ticks->count++] = value;
}

/* Powers of ten, and where there is room, twice and five times those. */
static tu_ticks logarithmic_ticks(const tu_scale *scale, int64_t most)
{
    static const double multiples[] = {1, 2, 5};
    tu_ticks ticks = {0};
    const double decades = log10(scale->high) - log10(scale->low);
    const int stride = (int)fmax(ceil(decades / (double)most), 1);
    const size_t kinds = 3 * decades <= (double)most ? TU_COUNT(multiples) : 1;
    for (int power = (int)floor(log10(scale->low)); power <= log10(scale->high); power++) {
        for (size_t i = 0; i < kinds && power % stride == 0; i++) {
            const double value = multiples[i] * pow(10, power);
            if (value >= scale->low && value <= scale->high)
                add_tick(&ticks, value, pow(10, power), scale->low < 1e-4 || scale->high > 1e6);
        }
    }
    return ticks;
}

tu_ticks tu_scale_ticks(const tu_scale *scale, int64_t most, bool whole)
{
    most = tu_clamp(most, 2, TU_MOST_TICKS - 2);
    tu_ticks ticks = scale->is_logarithmic ? logarithmic_ticks(scale, most) : (tu_ticks){0};
    if (ticks.count >= 2)
        return ticks;
    ticks = (tu_ticks){0};
    const double size = fmax(fabs(scale->low), fabs(scale->high));
    const double finest = whole ? 1 : fmax(size * DBL_EPSILON, DBL_MIN);
    const double rough = fmax((scale->high / 2 - scale->low / 2) / (double)most * 2, finest);
    const double unit = pow(10, floor(log10(rough)));
    const double ratio = rough / unit;
    const double step = unit * (ratio <= 1 ? 1 : ratio <= 2.5 ? 2 : ratio <= 6 ? 5 : 10);
    const double first = ceil(scale->low / step - 1e-9);
    for (int i = 0; i < TU_MOST_TICKS && first + i <= scale->high / step + 1e-9; i++)
        add_tick(&ticks, (first + i) * step, step, size >= 1e7 || size < 1e-3);
    return ticks;
}
