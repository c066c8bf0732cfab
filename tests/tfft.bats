#!/usr/bin/env bats

load helpers

@test "tfft: every kind, axis, length and norm agrees with NumPy" {
    check agrees
}

@test "tfft: gradients are the adjoints" {
    check gradients
}

@test "tfft: defaults, types and empty tensors" {
    check defaults_and_types
}

@test "tfft: threads, and more lengths than plans are kept for" {
    check large_and_many
}

@test "tfft: a large tensor, in slabs where its first axes allow" {
    check in_slabs
}

@test "tfft: wrong calls and bad data" {
    py 'np.save("z.npy", np.ones((3, 1), "c8")); np.save("s.npy", 1.0)'
    fails 2 'at least 1' tfft --length 0 z.npy
    fails 2 '3 values, but --axes has 2' tfft --axes 0,1 --length 1,2,3 z.npy
    fails 1 'takes real numbers, not c64' tfft --real z.npy
    fails 1 'no points; use --length' tfft --real --inverse z.npy
    fails 1 'axis' tfft --axes 2 z.npy
    fails 1 'axis' tfft s.npy
    fails 1 'impossible' tfft --length 4611686018427387904 z.npy
}

@test "tfft: the real inverse of f16 is f16" {
    py 'tu.assert_same(tu.one("tfft --real --inverse", np.float16([3, 1])), np.float16([2, 1]))'
}

@test "tfft: the real inverse of real numbers, down the first axis" {
    check real_inverse_of_reals
}

@test "tfft: frames agree with SciPy, in channels and batches, and come back" {
    check frames_agree
}

@test "tfft: frames, their inverse and mel bands are librosa's" {
    check frames_as_in_librosa
}

@test "tfft: a spectrogram's rate and bin_hz are right or gone" {
    check frames_keep_time
}

@test "tfft: a padded batch gives the frames of its sounds" {
    check frames_of_a_padded_batch
}

@test "tfft: frames in slabs are those of the whole" {
    check frames_in_slabs
}

@test "tfft: a long sound goes there and back in little memory" {
    skip_if_sanitized
    check frames_in_bounded_memory
}

@test "tfft: the channels of a sound are not taken for time" {
    py 'np.savez("s.npz", x=np.ones((50, 2)), rate=8000)'
    fails 1 'channels.*--axes 0' tfft --real s.npz
    tfft --real --axes 0 s.npz -o spectrum.npz
    fails 1 'channels.*--axes 0' tfft --real --inverse spectrum.npz
}

@test "tfft: wrong calls and bad data for frames" {
    py 'np.save("x.npy", np.ones(50)); np.save("z.npy", np.ones((5, 5, 5), "c8"))
np.save("s.npy", 1.0); np.savez("r.npz", x=np.ones((2, 50)), rate=[8000, 16000])'
    fails 2 'need --stft' tfft --mel 4 x.npy
    fails 2 'at least 2' tfft --stft 1 x.npy
    fails 2 'one axis' tfft --stft 8 --axes 0,1 x.npy
    fails 2 'length is for --inverse' tfft --stft 8 --length 9 x.npy
    fails 2 'no inverse' tfft --stft 8 --mel 2 --inverse z.npy
    fails 2 'lower one first' tfft --stft 8 --mel 2 --mel-range 9,1 x.npy
    fails 1 "needs the sound's rate" tfft --stft 8 --mel 2 x.npy
    fails 1 'rates 8000 and 16000.*tresample' tfft --stft 8 --mel 2 r.npz
    fails 1 'real numbers' tfft --stft 8 z.npy
    fails 1 'axis' tfft --stft 8 s.npy
    fails 1 'has 9 frequencies' tfft --stft 16 --inverse z.npy
    fails 1 'in doubt.*--axes' tfft --stft 8 --inverse z.npy
    fails 1 'do not overlap' tfft --stft 8 --hop 8 --inverse --axes 0 z.npy
}
