/* libFuzzer's entry point, for the target that FUZZ_TARGET names. tests/fuzz/run builds this. */
#include "targets.inc"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const fuzz_target *target;
    if (!target) {
        target = target_named(getenv("FUZZ_TARGET"));
        require(target, "FUZZ_TARGET names a target");
        enter_scratch_folder();
    }
    run_target(target, (tu_bytes){data, size});
    return 0;
}
