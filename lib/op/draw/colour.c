#include "op/draw/colour.h"

#include <math.h>

tu_colour tu_mix_colours(tu_colour a, tu_colour b, double share)
{
    uint8_t mixed[3];
    for (int c = 0; c < 3; c++)
        mixed[c] = (uint8_t)lrint(tu_channel_of(a, c) * (1 - share) + tu_channel_of(b, c) * share);
    return tu_rgb(mixed[0], mixed[1], mixed[2]);
}

/* After the chosen ones, hues advance by the golden ratio and lightness takes three steps. */
tu_colour tu_distinct_colour(int64_t number)
{
    static const tu_colour chosen[] = {0x1E78F0, 0xFF8214, 0x1EBE46, 0xEB2832, 0xA050EB, 0x14CDD7,
                                       0xFAD214, 0xFF78BE, 0x965A28, 0xA5DC28, 0x28329B, 0x0A7869};
    static const tu_colour wheel[] = {0xFF0000, 0xFFFF00, 0x00FF00, 0x00FFFF,
                                      0x0000FF, 0xFF00FF, 0xFF0000};
    if (number >= 0 && number < (int64_t)TU_COUNT(chosen))
        return chosen[number];
    const uint32_t turn = (uint32_t)number * 0x9E3779B9U;
    const double hue = turn * 0x1p-32 * 6;
    const tu_colour pure = tu_mix_colours(wheel[(int)hue], wheel[(int)hue + 1], hue - floor(hue));
    const uint64_t step = (uint64_t)number % 3;
    return tu_mix_colours(pure, step == 0 ? TU_WHITE : TU_BLACK, step == 2 ? 0.08 : 0.4);
}

/* Green and magenta add up to white, and stay apart for those who confuse red and green. */
tu_colour tu_channel_colour(int64_t channel, int64_t count)
{
    static const tu_colour colours[] = {0x00FF00, 0xFF00FF, 0x0090FF, 0xFFC000,
                                        0xFF2000, 0x00FFE0, 0x8050FF, 0xB0B0B0};
    return count == 1 ? TU_WHITE : colours[channel];
}

tu_colour tu_heat_colour(double level)
{
    static const tu_colour stops[] = {0x1E0A3C, 0x35297F, 0x2B5AA0, 0x1C8799,
                                      0x2DAF7D, 0x8CCD50, 0xE1E150, 0xFFFAB4};
    enum { SPANS = TU_COUNT(stops) - 1 };
    if (isnan(level))
        return TU_MISSING_COLOUR;
    const double place = fmin(fmax(level, 0), 1) * SPANS;
    const int64_t span = tu_min((int64_t)place, SPANS - 1);
    return tu_mix_colours(stops[span], stops[span + 1], place - (double)span);
}

tu_colour tu_contrasting_colour(tu_colour background)
{
    const int lightness = 3 * tu_channel_of(background, 0) + 6 * tu_channel_of(background, 1) +
                          tu_channel_of(background, 2);
    return lightness > 1200 ? TU_BLACK : TU_WHITE;
}
