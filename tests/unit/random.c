/* The generator against the known answers that Philox's authors publish. */
#include "core/random.h"

#include <string.h>

#include "check.h"

static void check_block(tu_random random, const uint32_t expected[4])
{
    uint32_t words[4];
    tu_random_block(&random, words);
    CHECK(memcmp(words, expected, sizeof words) == 0);
}

int main(void)
{
    check_block((tu_random){0}, (uint32_t[]){0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8});
    check_block((tu_random){UINT64_MAX, UINT64_MAX, UINT64_MAX},
                (uint32_t[]){0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd});
    return 0;
}
