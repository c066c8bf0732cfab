#include "tool/device_option.h"
#include "tool/registry.h"
#include "train/training.h"

#define AT(member) offsetof(tu_training, member)
#define SETTING(member) AT(settings.member)
#define ADAMS "adam|adamw|amsgrad|adamax|nadam|optimistic-adam"

static const tu_option arguments[] = {
    {"ALGORITHM", TU_OPTION_CHOICE, SETTING(algorithm), TU_ALGORITHM_NAMES, "The update rule."},
    {0},
};

static const tu_option options[] = {
    {"lr", TU_OPTION_TEXT, AT(lr), "RATE",
     "The learning rate: a number, or a tmath expression of step, which counts from 1.", "0.001"},
    {"minimize", TU_OPTION_TEXT, AT(minimize), "PIPELINE",
     "Read data instead of gradients, and minimise this pipeline's scalar result."},
    {"wrt", TU_OPTION_NAMES, AT(wrt), "NAME,...",
     "With --minimize, the parameters to train; globs are allowed. Default: every float one "
     "but for constants, such as running_mean."},
    {"freeze", TU_OPTION_NAMES, AT(freeze), "GLOB", "Parameters that stay as they are."},
    TU_OUTER_DEVICE_OPTION(AT(device)),
    {"checkpoint", TU_OPTION_POSITIVE, AT(checkpoint), "N",
     "Also write -o every N steps, and when interrupted or when the input fails."},
    {"skip", TU_OPTION_COUNT, AT(skip), "N",
     "Take no step for the first N records that reach the steps, to resume on the whole input."},
    {"log", TU_OPTION_TEXT, AT(log), "FILE",
     "Write step, lr and loss to this file after each step."},
    {"validate", TU_OPTION_TEXT, AT(validate), "FILE",
     "With --minimize, show and log the mean loss on these held-out records at the end."},
    {"every", TU_OPTION_POSITIVE, AT(every), "N", "Also validate every N steps."},
    {"keep-best", TU_OPTION_FLAG, AT(keep_best), NULL,
     "Write the parameters that had the least validation loss."},
    {"no-state", TU_OPTION_FLAG, AT(no_state), NULL, "Write only the parameters."},
    {"weight-decay", TU_OPTION_REAL, SETTING(weight_decay), "D",
     "Add D w to the gradient; in adamw, multiply w by 1 - lr D instead. Default: 0; in adamw, "
     "0.01."},
    {"no-decay", TU_OPTION_NAMES, SETTING(no_decay), "GLOB", "Parameters without weight decay."},
    {"clip-norm", TU_OPTION_REAL, SETTING(clip_norm), "MAX",
     "Scale a step's gradients together so that their Euclidean norm is at most this."},
    {"momentum", TU_OPTION_REAL, SETTING(momentum), "MU", "How much of v is kept.", "0",
     .only = "sgd"},
    {"momentum", TU_OPTION_REAL, SETTING(momentum), "MU", "How much of v is kept.", "0.9",
     .only = "lars"},
    {"nesterov", TU_OPTION_FLAG, SETTING(nesterov), NULL, "Use Nesterov's momentum.",
     .only = "sgd|lars"},
    {"beta1", TU_OPTION_REAL, SETTING(beta1), "B1", "How much of m is kept.", "0.9", .only = ADAMS},
    {"beta2", TU_OPTION_REAL, SETTING(beta2), "B2", "How much of v is kept.", "0.999",
     .only = ADAMS},
    {"beta", TU_OPTION_REAL, SETTING(beta), "B", "How much of v is kept.", "0.99",
     .only = "rmsprop"},
    {"beta", TU_OPTION_REAL, SETTING(beta), "B", "How much of m is kept.", "0.9",
     .only = "addsign|powersign"},
    {"eps", TU_OPTION_REAL, SETTING(eps), "EPS", "Keeps the divisor above 0.", "1e-8",
     .only = ADAMS "|rmsprop"},
    {"eps", TU_OPTION_REAL, SETTING(eps), "EPS", "Keeps the divisor above 0.", "1e-10",
     .only = "adagrad"},
    {"eps-hat", TU_OPTION_FLAG, SETTING(eps_hat), NULL, "Place EPS as TensorFlow does.",
     .only = ADAMS},
    {"no-bias-correction", TU_OPTION_FLAG, SETTING(no_bias_correction), NULL,
     "Take the corrections c1 and c2 to be 1.", .only = ADAMS},
    {"l1", TU_OPTION_REAL, SETTING(l1), "L1", "The strength of L1 regularisation.", "0",
     .only = "ftrl"},
    {"l2", TU_OPTION_REAL, SETTING(l2), "L2", "The strength of L2 regularisation.", "0",
     .only = "ftrl"},
    {"lr-power", TU_OPTION_REAL, SETTING(lr_power), "P",
     "The power of the sum of squares by which the rate falls.", "-0.5", .only = "ftrl"},
    {"initial-accumulator", TU_OPTION_REAL, SETTING(initial_accumulator), "N",
     "Where the sum of squares starts.", "0.1", .only = "ftrl"},
    {"alpha", TU_OPTION_REAL, SETTING(alpha), "A", "The weight of the signs' agreement.", "1",
     .only = "addsign"},
    {"alpha", TU_OPTION_REAL, SETTING(alpha), "A", "The base of the power.", "2.718281828459045",
     .only = "powersign"},
    {"moment", TU_OPTION_CHOICE, SETTING(moment), "mean|max",
     "Whether m is a running mean or a decaying maximum.", "mean", .only = "addsign|powersign"},
    {"eta", TU_OPTION_REAL, SETTING(eta), "ETA", "The trust coefficient.", "0.001", .only = "lars"},
    {"momentum-first", TU_OPTION_FLAG, SETTING(momentum_first), NULL,
     "Apply momentum to the gradient, and scale afterwards.", .only = "lars"},
    {"no-adapt", TU_OPTION_NAMES, SETTING(no_adapt), "GLOB", "Parameters for which r is 1.",
     .only = "lars"},
    {0},
};

static const tu_example examples[] = {
    {"Make training data: a picture x and its edges y",
     "tcast f32 --rescale photos/camera.png |\n"
     "    tmath 'x = x[64:128, 192:256]; y = x' |\n"
     "    tconv -f y -w kernels/sobel-x.csv -o pair.npz"},
    {"Learn the filter from them, with a falling rate, a log and checkpoints",
     "tmath -n 'zeros([3, 3])' -o w.npy\n"
     "tbatch --repeat 1000 pair.npz |\n"
     "    toptim adam -p w=w.npy --lr '.3 * .998 ** step' \\\n"
     "    --minimize 'tconv -w @w | tloss mse --target @y' \\\n"
     "    --log log.csv --checkpoint 250 -o model.npz"},
    {"Watch the loss on another part of the picture, and keep the best filter",
     "tcast f32 --rescale photos/camera.png |\n"
     "    tmath 'x = x[256:320, 256:320]; y = x' |\n"
     "    tconv -f y -w kernels/sobel-x.csv -o held-out.npz\n"
     "tbatch --repeat 300 pair.npz | toptim adam -p w=w.npy --lr .3 \\\n"
     "    --minimize 'tconv -w @w | tloss mse --target @y' \\\n"
     "    --validate held-out.npz --every 50 --keep-best -o best.npz"},
    {"Take one more step, with gradients from a pipe",
     "tgrad -p model.npz 'tconv -w @w | tloss mse --target @y' pair.npz |\n"
     "    toptim adam -p model.npz --lr '.3 * .998 ** step' -o model.npz"},
    {0},
};

static bool setup(tu_stage *stage)
{
    tu_training *self = stage->state;
    if (self->settings.algorithm == TU_ADAMW && !tu_stage_has(stage, "weight-decay"))
        self->settings.weight_decay = 0.01;
    return tu_training_setup(stage, tu_tool_named);
}

const tu_tool tu_toptim_tool = {
    .name = "toptim",
    .summary = "train parameters by their gradients",
    .arguments = arguments,
    .options = options,
    .examples = examples,
    .state_size = sizeof(tu_training),
    .setup = setup,
    .hooks = {.start = tu_training_start,
              .push = tu_training_step,
              .finish = tu_training_finish,
              .abandon = tu_training_abandon},
};
