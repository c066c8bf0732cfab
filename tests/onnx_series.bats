#!/usr/bin/env bats

load helpers

@test "RNN, GRU and LSTM: directions, layouts, lengths and gradients" {
    check recurrent_layers
}

@test "RNN, GRU and LSTM: activations, types and refusals" {
    check recurrent_activations
    check recurrent_edges
}

@test "DFT and STFT agree with NumPy, and have gradients" {
    check transforms
}

@test "windows and mel filters" {
    check windows
}

@test "draws follow their distributions, and --seed" {
    check draws
    check seeds
}

@test "TfIdfVectorizer counts and weighs" {
    check ngrams
}
